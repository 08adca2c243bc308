package fusefs

import "sync"

// deferredInvalidations holds the name invalidations for directories in which a request waits for approval.
// The kernel holds such a directory's lock, so an invalidation would block, and delay those of all other directories.
type deferredInvalidations struct {
	mu    sync.Mutex // guards byDir and its values
	byDir map[uint64]*deferredDir
}

type deferredDir struct {
	waiters int             // requests that wait for approval in the directory
	names   map[string]bool // to invalidate when the last of them stops waiting
}

// deferInvalidations postpones the invalidation of names in a directory until resume is called.
func (k *kernel) deferInvalidations(dir uint64) (resume func()) {
	d := &k.deferred
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.byDir == nil {
		d.byDir = map[uint64]*deferredDir{}
	}
	if d.byDir[dir] == nil {
		d.byDir[dir] = &deferredDir{names: map[string]bool{}}
	}
	pending := d.byDir[dir]
	pending.waiters++
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		pending.waiters--
		if pending.waiters > 0 {
			return
		}
		delete(d.byDir, dir)
		// Use a goroutine, because the kernel holds the directory's lock until the caller has replied.
		go func() {
			for name := range pending.names {
				k.dropName(dir, name)
			}
		}()
	}
}

// add queues name if invalidations in dir are deferred, and reports whether it did.
func (d *deferredInvalidations) add(dir uint64, name string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	pending := d.byDir[dir]
	if pending == nil {
		return false
	}
	pending.names[name] = true
	return true
}
