package fusefs

import (
	"maps"
	"slices"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Reload calls swap, which changes what the Backend will answer, while no
// operation by path is under way. It returns once the kernel has nothing left
// that the Backend would not say now.
func (s *Server) Reload(swap func()) {
	fs := s.fs
	folders := fs.nodes.alone(swap)
	// Nothing tells when the kernel has taken in the last answers, and until then it cannot drop them.
	time.Sleep(50 * time.Millisecond)
	for _, dir := range folders {
		var names []string
		fs.on(dir.id, func(_ *node, o vfs.NodeRef) (err error) {
			names, err = fs.backend.Names(o.Path)
			return err
		})
		fs.nodes.mu.Lock()
		names = slices.AppendSeq(names, maps.Keys(dir.folder.children))
		fs.nodes.mu.Unlock()
		b := batch{filesystem: fs, linked: map[vfs.FileID]bool{}}
		b.reconcile(dir, slices.Compact(slices.Sorted(slices.Values(names))))
		fs.kernel.dropContent(dir.id)
	}
}

// alone calls act with nothing pinned, and gives the folders that are known then.
func (t *nodeTable) alone(act func()) (folders []*node) {
	t.mu.Lock()
	defer t.mu.Unlock()
	root := t.byID[fuse.FUSE_ROOT_ID]
	for root.claimed = true; root.pins > 0; {
		t.settled.Wait()
	}
	act()
	for _, n := range t.byID {
		if n.folder != nil {
			n.folder.dropListing()
			folders = append(folders, n)
		}
	}
	root.claimed = false
	t.settled.Broadcast()
	return folders
}
