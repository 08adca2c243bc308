// Package gitrepo reads what git keeps: config, the index, objects, ignore files, refs and reflogs.
//
// It reads them itself and runs nothing. The agent may have written the
// repository's config, and even git ls-files runs what core.fsmonitor names.
package gitrepo

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// maxBytes bounds a file that is read, and the names that an index expands to.
// It is room for about two million entries.
const maxBytes = 256 << 20

// Tracked gives the regular files that git tracks beneath the absolute path root,
// relative to it and sorted. Outside a repository there are none. Files inside
// submodules, and inside the folders that a sparse index folds, are left out.
func Tracked(root string) ([]string, error) {
	top, found := findTop(root)
	if !found {
		return nil, nil
	}
	entries, err := readEntries(filepath.Join(top, ".git"))
	if err != nil {
		return nil, fmt.Errorf("cannot list the files that git tracks in %s: %w", quote.Single(top), err)
	}
	prefix := strings.TrimPrefix(strings.TrimPrefix(root+"/", top), "/")
	var paths []string
	for _, e := range entries {
		if path, beneath := strings.CutPrefix(e.path, prefix); beneath && e.regular && filepath.IsLocal(path) {
			paths = append(paths, filepath.Clean(path))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil // a conflict has an entry for each side
}

// findTop returns the nearest folder at or above dir that has a .git.
func findTop(dir string) (top string, found bool) {
	for {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir, true
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", false
		}
		dir = parent
	}
}

func readEntries(dotGit string) ([]entry, error) {
	dir, err := gitDir(dotGit)
	if err != nil {
		return nil, err
	}
	return readEntriesIn(dir)
}

func readEntriesIn(dir string) ([]entry, error) {
	own, err := readIndex(filepath.Join(dir, "index"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil // nothing has been added yet
	}
	if err != nil || own.shared == "" {
		return own.entries, err
	}
	shared, err := readIndex(filepath.Join(dir, "sharedindex."+own.shared))
	if err != nil {
		return nil, err
	}
	return append(dropDeleted(shared.entries, own.deleted), own.entries...), nil
}

// gitDir follows the file that a linked worktree or a submodule has for .git.
func gitDir(dotGit string) (string, error) {
	if info, err := os.Stat(dotGit); err != nil || info.IsDir() {
		return dotGit, err
	}
	text, err := readRegularFile(dotGit)
	if err != nil {
		return "", err
	}
	dir, ok := strings.CutPrefix(strings.TrimRight(string(text), "\r\n"), "gitdir: ")
	if !ok {
		return "", errors.New(".git is a file that names no folder")
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(filepath.Dir(dotGit), dir)
	}
	return dir, nil
}

// readRegularFile reads a regular file of at most maxBytes. It refuses other files, so it cannot block on a FIFO or read a device forever.
func readRegularFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxBytes {
		return nil, fmt.Errorf("%s is not a plain file of at most %d MiB", quote.Single(path), maxBytes>>20)
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // only read
	content := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	_, err = content.ReadFrom(io.LimitReader(file, maxBytes))
	return content.Bytes(), err
}
