package overlay

import (
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Watch reports changes to the host's tree, and to the paths that the store serves.
func (o *FS) Watch() (vfs.Watcher, error) {
	host, err := o.FS.Watch()
	if err != nil {
		return nil, err
	}
	store, err := host.AddOutside(o.store.Dir())
	if err != nil {
		host.Close()
		return nil, err
	}
	// Another process may have changed the store before the watch began. The next update reports a failure.
	_ = o.locked(func() error { return nil })
	o.isWatched.Store(true)
	return watcher{Watcher: host, overlay: o, store: store}, nil
}

type watcher struct {
	vfs.Watcher
	overlay *FS
	// store is the id of the watch on the store.
	store int32
}

// Add fails for a directory that the host lacks, so the kernel caches its entries only briefly.
func (w watcher) Add(dir vfs.NodeRef) (int32, error) {
	dir, _ = w.overlay.hostNode(dir)
	return w.Watcher.Add(dir)
}

func (w watcher) Next() []vfs.Event {
	events := w.Watcher.Next()
	if !slices.ContainsFunc(events, func(e vfs.Event) bool { return e.Watch == w.store || e.What == vfs.Overflow }) {
		return events
	}
	_ = w.overlay.locked(func() error { // the next operation on a held path reports a failure
		for _, path := range w.overlay.store.TakeChanged() {
			events = append(events, vfs.Event{Name: path, What: vfs.Rerouted})
		}
		return nil
	})
	return events
}
