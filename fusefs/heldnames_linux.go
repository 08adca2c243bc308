package fusefs

import "sync"

// heldNames are the invalidations that are put off. Each would wait for its folder's
// lock, which the kernel holds for a request that waits for a person, and those of all other folders behind it.
type heldNames struct {
	mu       sync.Mutex
	byFolder map[uint64]*heldFolder
}

type heldFolder struct {
	holders int
	names   map[string]bool
}

// holdNames puts off the invalidation of a folder's names until release is called.
func (k *kernel) holdNames(dir uint64) (release func()) {
	h := &k.held
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.byFolder == nil {
		h.byFolder = map[uint64]*heldFolder{}
	}
	if h.byFolder[dir] == nil {
		h.byFolder[dir] = &heldFolder{names: map[string]bool{}}
	}
	folder := h.byFolder[dir]
	folder.holders++
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if folder.holders--; folder.holders > 0 {
			return
		}
		delete(h.byFolder, dir)
		go func() { // the lock is held until the caller has replied
			for name := range folder.names {
				k.dropName(dir, name)
			}
		}()
	}
}

// putOff reports whether the name is in a folder that is held, and will be dropped later.
func (h *heldNames) putOff(dir uint64, name string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	folder := h.byFolder[dir]
	if folder != nil {
		folder.names[name] = true
	}
	return folder != nil
}
