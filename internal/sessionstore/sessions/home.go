package sessions

import (
	"errors"
	"path/filepath"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/home"
	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
	"github.com/sandboxfs/sandboxfs/internal/projectroot"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
)

// FindHome returns the private home of a root as the user has named it. It fails inside a sandbox.
func FindHome(root string) (*home.Store, error) {
	if query.Connect(root) != nil {
		return nil, errors.New("this is inside a sandbox, where the private home is $HOME; run 'sandboxfs home' outside")
	}
	project, resolveErr := projectroot.Find(root)
	if resolveErr == nil {
		return LocateHome(project.Root)
	}
	// The root may have been moved or removed, and have left its home behind.
	absolute, _ := filepath.Abs(root) // resolveErr covers a failure
	store, err := LocateHome(hostpath.RealPath(absolute))
	if err != nil || !store.Exists() {
		return nil, resolveErr
	}
	return store, nil
}

// LocateHome returns the private home that a root's sessions share, which need not exist yet. root is absolute, with symlinks resolved.
func LocateHome(root string) (*home.Store, error) {
	stateDir, err := sessionstore.Dir()
	if err != nil {
		return nil, err
	}
	return home.Locate(hostpath.Canonical(stateDir), root), nil
}
