package jail

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// rebase moves path, which is within from, to the same place within to.
func rebase(path, from, to string) string {
	return filepath.Join(to, strings.TrimPrefix(path, from))
}

// absolute makes paths absolute before they are sent to init, which has a different working directory.
func absolute(paths []string) (all []string, err error) {
	all = make([]string, len(paths))
	for i, path := range paths {
		all[i], err = filepath.Abs(path)
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// unreachable reports whether err shows that a path leads nowhere for init, and so for the command.
func unreachable(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.EACCES)
}

// resolveExisting resolves the symlinks in paths, drops those that are unreachable, and returns the rest sorted.
func resolveExisting(paths []string) (resolved []string, err error) {
	for _, path := range paths {
		target, err := filepath.EvalSymlinks(path)
		if unreachable(err) {
			continue
		}
		if err != nil {
			return nil, pathError("resolve", path, err)
		}
		resolved = append(resolved, target)
	}
	return sortedSet(resolved), nil
}

func sortedSet(paths []string) []string {
	slices.Sort(paths)
	return slices.Compact(paths)
}
