package session

import (
	"errors"
	"path/filepath"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/home"
	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/tree"
)

// Home gives the store that holds a root's private home, for a person outside.
func Home(root string) (*home.Store, error) {
	if query.Connect(root) != nil {
		return nil, errors.New("this is inside a sandbox, where the private home is $HOME; run 'sandboxfs home' outside")
	}
	resolved, err := tree.Resolve("root", root)
	if err == nil {
		return locateHome(resolved)
	}
	// The home outlasts a root that was moved or removed.
	named, _ := filepath.Abs(root) // tree.Resolve has reported
	resolved = hostpath.RealPath(named)
	if store, stateErr := locateHome(resolved); stateErr == nil && store.Exists() {
		return store, nil
	}
	return nil, err
}

func locateHome(root string) (*home.Store, error) {
	dir, err := sessionstore.Dir()
	if err != nil {
		return nil, err
	}
	return home.Locate(absolute(dir), root), nil
}
