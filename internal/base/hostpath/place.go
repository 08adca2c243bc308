package hostpath

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// Place is a root as this process sees it, and where the process is in it.
type Place struct {
	// Root is absolute, with symlinks resolved. Dir is the working directory if
	// that is in the root, and the root if not.
	Root, Dir string
}

// PlaceIn finds this process's place in a root.
func PlaceIn(root string) Place {
	if dir, err := os.Getwd(); err == nil {
		dir, err = filepath.EvalSymlinks(dir)
		if _, isWithin := Relative(dir, root); err == nil && isWithin {
			return Place{Root: root, Dir: dir}
		}
	}
	return Place{Root: root, Dir: root}
}

// FromRoot turns a path as a person gives it into one relative to the root.
func (p Place) FromRoot(path string) (string, error) {
	if path == "" {
		return "", errors.New("a path is empty; write . for this folder")
	}
	if rest, prefixed := strings.CutPrefix(path, "sandbox/"); prefixed && !exists(p.Dir, "sandbox") && exists(p.Root, rest) {
		return "", fmt.Errorf("only patterns start with sandbox/; write %s", quote.Single(rest))
	}
	if !filepath.IsAbs(path) {
		// Not cleaned: what .. means after a symlink is for the resolver to say.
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

// FromDir turns a path relative to the root into one that this process can hand to another program.
func (p Place) FromDir(path string) string {
	relative, _ := filepath.Rel(p.Dir, filepath.Join(p.Root, path))
	return relative
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}
