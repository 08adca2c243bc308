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

// conflictSuffix is appended to the name of the sandbox's version of a file, if that cannot be merged with the host's.
const conflictSuffix = ".sandbox-version"

// UpdateCopies merges the host's changes into the folder's copies of host files, and keeps the changes made in the sandbox.
// files maps each name to the host's content. A file that an earlier call for the same set included, and this one
// does not, is treated as deleted on the host. Call it within [Store.Exclusively].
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

// updateCopy updates one copy. host is nil if the host no longer has the file.
// record is the path of a file that holds the host's content as of the last update.
func (f *Folder) updateCopy(name string, host []byte, record string) error {
	base, err := os.ReadFile(record)
	if ignoreAbsent(err) != nil {
		return err
	}
	hostIsUnchanged := err == nil && host != nil && bytes.Equal(base, host)
	if _, err := f.Root.Lstat(name); err == nil && hostIsUnchanged {
		return nil
	}
	updated, err := f.mergeCopy(name, base, host)
	if err != nil {
		return err
	}
	if updated == nil {
		err = ignoreAbsent(f.Root.Remove(name))
	} else {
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

// mergeCopy returns the copy's new content, or nil if the copy should be removed.
// If the two versions cannot be merged, it renames the sandbox's version with conflictSuffix and returns the host's.
func (f *Folder) mergeCopy(name string, base, host []byte) ([]byte, error) {
	inside, err := f.Read(name)
	if errors.Is(err, fs.ErrNotExist) {
		return host, nil
	}
	if err == nil {
		if bytes.Equal(inside, base) || bytes.Equal(inside, host) {
			return host, nil
		}
		if merged, err := document.Merge(name, base, inside, host); err == nil {
			return merged, nil
		}
	}
	return host, f.Root.Rename(name, name+conflictSuffix)
}
