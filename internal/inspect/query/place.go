package query

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// Place is a root and this process's working directory in it. It converts between the user's paths and paths relative to the root.
type Place struct {
	// Root is absolute, with symlinks resolved.
	Root string
	// Dir is the working directory if that is in the root, and otherwise the root.
	Dir string
}

// PlaceIn returns this process's Place in root.
func PlaceIn(root string) Place {
	dir := hostpath.Canonical(".")
	if _, isWithin := hostpath.Relative(dir, root); !isWithin {
		dir = root
	}
	return Place{Root: root, Dir: dir}
}

// FromRoot turns a path that is absolute or relative to p.Dir into one relative to the root.
func (p Place) FromRoot(path string) (string, error) {
	if path == "" {
		return "", errors.New("a path is empty; write . for this folder")
	}
	if rest, prefixed := strings.CutPrefix(path, "sandbox/"); prefixed && !exists(p.Dir, "sandbox") && exists(p.Root, rest) {
		return "", fmt.Errorf("only patterns start with sandbox/; write %s", quote.Single(rest))
	}
	if !filepath.IsAbs(path) {
		// Do not clean the path: the meaning of .. after a symlink depends on the symlink's target.
		here, err := filepath.Rel(p.Root, p.Dir)
		return here + "/" + path, err
	}
	// The root may be known by another name, through a symlink above it.
	for dir := filepath.Clean(path); dir != "/"; dir = filepath.Dir(dir) {
		if resolved, err := filepath.EvalSymlinks(dir); err == nil && resolved == p.Root {
			return filepath.Rel(dir, path)
		}
	}
	return filepath.Rel(p.Root, path)
}

// FromDir turns a path relative to the root into one relative to p.Dir.
func (p Place) FromDir(path string) string {
	relative, _ := filepath.Rel(p.Dir, filepath.Join(p.Root, path))
	return relative
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}
