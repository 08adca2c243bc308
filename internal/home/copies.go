package home

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/home/document"
)

// keptSuffix ends the name under which the sandbox's version of a file stays, if it cannot be merged with the host's.
const keptSuffix = ".sandbox-version"

// UpdateCopies brings the host's changes into the folder's copies of its files, and keeps the
// changes that were made inside. files has the host's content by name. A file that an earlier call for
// the same set had, and this one lacks, is taken out. Call it within [Store.Exclusively].
func (f *Folder) UpdateCopies(set string, files map[string][]byte) (problems []error) {
	records := filepath.Join(f.Records, set)
	names := slices.Collect(maps.Keys(files))
	earlier, _ := os.ReadDir(records) // absent until the first copy
	for _, entry := range earlier {
		if name, err := url.PathUnescape(entry.Name()); err == nil && files[name] == nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range names {
		if err := f.updateCopy(name, files[name], filepath.Join(records, url.PathEscape(name))); err != nil {
			problems = append(problems, fmt.Errorf("the sandbox's copy of %s is not up to date: %w; 'sandboxfs home --reset' starts afresh",
				quote.Single(name), err))
		}
	}
	return problems
}

// updateCopy takes nil for a file that the host no longer has. record holds the host's content as it was last time.
func (f *Folder) updateCopy(name string, host []byte, record string) error {
	base, err := os.ReadFile(record)
	if ignoreAbsent(err) != nil {
		return err
	}
	hostIsUnchanged := err == nil && host != nil && bytes.Equal(base, host)
	if _, err := f.Root.Lstat(name); err == nil && hostIsUnchanged {
		return nil
	}
	updated, err := f.merged(name, base, host)
	switch {
	case err != nil:
	case updated == nil:
		err = ignoreAbsent(f.Root.Remove(name))
	default:
		err = f.Write(name, updated)
	}
	if err != nil {
		return err
	}
	if host == nil {
		return os.Remove(record)
	}
	return writeRecord(record, host)
}

// merged gives what the copy is to hold, or nil if it is to go.
func (f *Folder) merged(name string, base, host []byte) ([]byte, error) {
	inside, err := f.Read(name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && (bytes.Equal(inside, base) || bytes.Equal(inside, host)) {
		return host, nil
	}
	if err == nil {
		if merged, err := document.Merge(name, base, inside, host); err == nil {
			return merged, nil
		}
	}
	return host, f.Root.Rename(name, name+keptSuffix)
}
