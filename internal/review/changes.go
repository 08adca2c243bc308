package review

import (
	"io"
	"path"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/history"
)

// Fold takes out the differences that belong in a folder's line, if mayFold agrees. One that cannot be undone always stays.
func (c *Changes) Fold(mayFold func(*history.Difference) bool) *Folds {
	folds := NewFolds(c.Root)
	folds.ignorer.Removed = map[string][]byte{}
	for _, d := range c.Differences {
		if d.Status == history.Deleted && d.NotKept == "" && path.Base(string(d.Path)) == ".gitignore" {
			folds.ignorer.Removed[string(d.Path)] = readVersion(d.Old)
		}
	}
	c.Differences = slices.DeleteFunc(c.Differences, func(d history.Difference) bool {
		return !d.IsLost() && mayFold(&d) && !folds.Unfolds(c.Paths, string(d.Path)) && folds.Add(string(d.Path), string(d.From), d.IsFolder())
	})
	return folds
}

func readVersion(v *history.Version) []byte {
	const maxIgnoreFile = 1 << 20
	file, err := v.Open()
	if err != nil {
		return nil
	}
	defer file.Close() //nolint:errcheck // only read
	text, _ := io.ReadAll(io.LimitReader(file, maxIgnoreFile))
	return text
}
