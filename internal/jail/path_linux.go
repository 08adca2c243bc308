package jail

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// within tells whether path is dir or lies beneath it. Both are clean.
func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

func withinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return within(path, dir) })
}

// rebase moves path, which is within from, to the same place within to.
func rebase(path, from, to string) string {
	return filepath.Join(to, strings.TrimPrefix(path, from))
}

// absolute is for paths that go to init, whose working directory is another.
func absolute(paths []string) (all []string, err error) {
	all = make([]string, len(paths))
	for i, path := range paths {
		if all[i], err = filepath.Abs(path); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// unreachable tells whether err shows that a path leads nowhere for init, and so for the command.
func unreachable(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.EACCES)
}

// resolveExisting returns, sorted, where those paths lead that lead anywhere.
func resolveExisting(paths []string) (resolved []string, err error) {
	for _, path := range paths {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			resolved = append(resolved, target)
		} else if !unreachable(err) {
			return nil, pathError("resolve", path, err)
		}
	}
	return sortedSet(resolved), nil
}

func sortedSet(paths []string) []string {
	slices.Sort(paths)
	return slices.Compact(paths)
}
