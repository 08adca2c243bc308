package review

import (
	"io"
	"path"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/history"
)

// Fold moves the differences that belong in a folder's summary line from c to the result, if mayFold agrees. It never folds one
// that cannot be undone.
func (c *Changes) Fold(mayFold func(*history.Difference) bool) *Folds {
	folds := NewFolds(c.Root)
	folds.ignorer.Removed = map[string][]byte{}
	for _, d := range c.Differences {
		if d.Status == history.Deleted && d.NotKept == "" && path.Base(string(d.Path)) == ".gitignore" {
			folds.ignorer.Removed[string(d.Path)] = readVersion(d.Old, maxIgnoreFile)
		}
	}
	wasTracked := c.trackedBefore()
	c.Differences = slices.DeleteFunc(c.Differences, func(d history.Difference) bool {
		if d.IsLost() || wasTracked[string(d.Path)] {
			return false
		}
		change := Change{Path: string(d.Path), MovedFrom: string(d.From), IsDir: d.IsFolder(), IsDeleted: d.Status == history.Deleted}
		return mayFold(&d) && !folds.Unfolds(c.Paths, change.Path) && folds.Add(change)
	})
	return folds
}

// trackedBefore returns the files that each changed git index listed before the session. They are never folded, so git rm --cached
// cannot hide an edit.
func (c *Changes) trackedBefore() map[string]bool {
	tracked := map[string]bool{}
	for _, d := range c.Differences {
		name := string(d.Path)
		top, isIndex := strings.CutSuffix(name, ".git/index")
		if strings.HasPrefix(name, "../") {
			top = "" // a linked worktree's index lies outside the root
			isIndex = path.Base(name) == "index"
		}
		if !isIndex || d.Old == nil {
			continue
		}
		file, err := d.Old.Open()
		if err != nil {
			continue
		}
		staged, _ := gitrepo.ReadStaged(file)
		_ = file.Close() // only read
		for _, s := range staged {
			tracked[top+s.Path] = true
		}
	}
	return tracked
}

// How many bytes are read of an ignore file, and of a reflog.
const (
	maxIgnoreFile = 1 << 20
	maxReflog     = 64 << 20
)

func readVersion(v *history.Version, maxSize int64) []byte {
	file, err := v.Open()
	if err != nil {
		return nil
	}
	defer file.Close() //nolint:errcheck // only read
	text, _ := io.ReadAll(io.LimitReader(file, maxSize))
	return text
}
