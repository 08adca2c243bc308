package jail

import (
	"os"
	"path/filepath"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
)

const resolverPath = "/etc/resolv.conf"

// readResolver saves the content of resolv.conf if it is a symlink out of /etc, as under systemd and WSL.
// A bind mount would be no fresher than a copy: the file is replaced when it changes.
func (v *view) readResolver() error {
	target, err := filepath.EvalSymlinks(resolverPath)
	if err != nil || hostpath.Within(target, "/etc") || hostpath.WithinAny(target, v.covered) {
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
	target := hostpath.RealPath(resolverPath)
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	return os.WriteFile(target, v.resolver, 0o644)
}
