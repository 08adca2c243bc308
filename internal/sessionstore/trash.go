package sessionstore

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// trashPrefix starts the name of a folder that is being removed. No session's id starts so.
const trashPrefix = ".trash-"

// IsTrash reports whether a name is one that MoveToTrash gives.
func IsTrash(name string) bool { return strings.HasPrefix(name, trashPrefix) }

// MoveToTrash atomically renames dir to a trash name in the directory into, and returns the new path.
func MoveToTrash(dir, into string) (string, error) {
	trash := filepath.Join(into, trashPrefix+rand.Text())
	return trash, os.Rename(dir, trash)
}

// EmptyTrash removes the trash in a folder. If ctx ends first, a later call removes the rest.
func EmptyTrash(ctx context.Context, dir string) (err error) {
	entries, _ := os.ReadDir(dir) // an absent folder has none
	for _, entry := range entries {
		if IsTrash(entry.Name()) {
			err = errors.Join(err, RemoveTree(ctx, filepath.Join(dir, entry.Name())))
		}
	}
	return err
}

// RemoveTree is os.RemoveAll that can be cancelled, and that also removes read-only folders, such as those of Go's module cache.
func RemoveTree(ctx context.Context, path string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	err := os.Remove(path)
	if err == nil || errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if info, statErr := os.Lstat(path); statErr != nil || !info.IsDir() {
		return err
	}
	_ = os.Chmod(path, privateMode) // the removal below reports what this could not open
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if err := RemoveTree(ctx, filepath.Join(path, entry.Name())); err != nil {
			return err
		}
	}
	return os.RemoveAll(path)
}
