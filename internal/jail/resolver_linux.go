package jail

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
)

const resolverPath = "/etc/resolv.conf"

// maxLinks is the kernel's limit on symlinks in one lookup.
const maxLinks = 40

// readResolver saves the content of resolv.conf if it is a symlink out of /etc, as under systemd and WSL.
// A bind mount would be no fresher than a copy: the file is replaced when it changes.
func (v *view) readResolver() error {
	target, err := filepath.EvalSymlinks(resolverPath)
	if err != nil || hostpath.Within(target, "/etc") || withinAny(target, v.covered) {
		return nil
	}
	v.resolver, err = os.ReadFile(target)
	if unreachable(err) {
		return nil
	}
	return err
}

// restoreResolver writes the saved resolv.conf to its symlink's target, if that is absent from the view.
func (v *view) restoreResolver() error {
	if _, err := os.Stat(resolverPath); err == nil || v.resolver == nil {
		return nil
	}
	target, err := linkEnd(resolverPath)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	return os.WriteFile(target, v.resolver, 0o644)
}

// linkEnd follows a chain of symlinks to its last name, which need not exist.
func linkEnd(path string) (string, error) {
	for range maxLinks {
		next, err := os.Readlink(path)
		if err != nil {
			return path, nil
		}
		if !filepath.IsAbs(next) {
			dir, err := filepath.EvalSymlinks(filepath.Dir(path))
			if err != nil {
				return "", err
			}
			next = filepath.Join(dir, next)
		}
		path = next
	}
	return "", pathError("resolve", path, unix.ELOOP)
}
