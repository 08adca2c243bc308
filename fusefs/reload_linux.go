package fusefs

import (
	"maps"
	"slices"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Reload calls swap, which changes what the Backend will answer, while no operation by path
// is in progress. It returns once the kernel's caches agree with the Backend's new answers.
func (s *Server) Reload(swap func()) {
	fs := s.fs
	folders := fs.nodes.withTreeClaimed(swap)
	// The kernel cannot invalidate a reply that it has yet to process, and gives no signal when it has. Allow it some time.
	time.Sleep(50 * time.Millisecond)
	for _, dir := range folders {
		var names []string
		fs.withNode(dir.id, func(_ *node, o vfs.NodeRef) (err error) {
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

// withTreeClaimed claims the root, waits until nothing is pinned, and calls act with t.mu held.
// It discards all kept listings, and returns every directory's node.
func (t *nodeTable) withTreeClaimed(act func()) (folders []*node) {
	t.mu.Lock()
	defer t.mu.Unlock()
	root := t.byID[fuse.FUSE_ROOT_ID]
	root.claimed = true
	for root.pins > 0 {
		t.changed.Wait()
	}
	act()
	for _, n := range t.byID {
		if n.folder != nil {
			n.folder.dropListing()
			folders = append(folders, n)
		}
	}
	root.claimed = false
	t.changed.Broadcast()
	return folders
}
