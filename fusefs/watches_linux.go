package fusefs

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

const (
	// briefly is how long the kernel may trust what the host can change unseen.
	// It is under a second, as the kernel rounds it up to its own tick.
	briefly = 950 * time.Millisecond
	// atFirst is for a folder's attributes until it has a watch of its own, which the next stat brings.
	atFirst = 80 * time.Millisecond
	// untilTold is for what a watch covers. It ends only for the few changes that
	// raise no event, such as a write through a hard link from outside the root.
	untilTold = 10 * time.Minute
)

// A folder's watch is one of these, or the watch's id.
const (
	notTried    = 0
	unwatchable = -1
)

// watchTable knows which folders are watched for the host's edits.
type watchTable struct {
	watcher vfs.Watcher // nil if there is none to be had
	warn    func(string)
	// mu also orders adding a watch against removing it, as the kernel gives one folder one id.
	mu     sync.Mutex
	nodes  map[int32][]*node
	limit  int
	warned bool
}

// watchLimit leaves half of the user's watches to their editor.
func watchLimit() int {
	text, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
	limit, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return max(limit/2, 4096)
}

// add tries once to watch dir, which o describes.
func (t *watchTable) add(dir *node, o vfs.NodeRef) {
	if t.watcher == nil || o.Gone || dir.folder.watch.Load() != notTried {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if dir.folder.watch.Load() != notTried {
		return
	}
	id, err := int32(0), error(syscall.ENOSPC)
	if len(t.nodes) < t.limit {
		id, err = t.watcher.Add(o)
	}
	if err == nil {
		t.nodes[id] = append(t.nodes[id], dir)
		dir.folder.watch.Store(id)
		return
	}
	dir.folder.watch.Store(unwatchable)
	if err == syscall.ENOSPC && !t.warned {
		t.warned = true
		go t.warn("out of inotify watches, so some folders are cached for only a second and will be slower; raise fs.inotify.max_user_watches")
	}
}

// remove is for a folder that the kernel has forgotten.
func (t *watchTable) remove(dir *node) {
	t.mu.Lock()
	defer t.mu.Unlock()
	id := dir.folder.watch.Swap(unwatchable)
	if rest := slices.DeleteFunc(slices.Clone(t.nodes[id]), func(n *node) bool { return n == dir }); len(rest) > 0 {
		t.nodes[id] = rest
	} else if t.nodes[id] != nil {
		delete(t.nodes, id)
		t.watcher.Remove(id)
	}
}

// concerned gives the folders that an event is about. Those whose watch may have
// ended are left to be tried again.
func (t *watchTable) concerned(e vfs.Event) (dirs []*node) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch e.What {
	case vfs.Overflow:
		for _, nodes := range t.nodes {
			dirs = append(dirs, nodes...)
		}
		clear(t.nodes)
	case vfs.Unwatched:
		dirs = t.nodes[e.Watch]
		delete(t.nodes, e.Watch)
	default:
		return t.nodes[e.Watch]
	}
	for _, dir := range dirs {
		dir.folder.watch.Store(notTried)
	}
	return dirs
}

// look is a moment before the tree was looked at, in a folder. What was seen may
// be cached for long if the folder was watched then, and no event has been acted
// on since: that could have come too early to find the answer in the kernel.
type look struct {
	folder *folder // nil if it was not watched
	events uint32
	// fleeting says that nothing may be cached.
	fleeting bool
}

// of narrows a look to one name. SQLite looks for a journal under a lock that the
// host has just let go of, and a cached answer would have it skip a rollback.
func (l look) of(name string) look {
	l.fleeting = vfs.IsJournal(name)
	return l
}

func (f *folder) look() look {
	if events := f.events.Load(); f.watch.Load() > 0 {
		return look{folder: f, events: events}
	}
	return look{}
}

func (l look) lifetime() time.Duration {
	if l.fleeting {
		return 0
	} else if l.folder == nil || l.folder.events.Load() != l.events {
		return briefly
	}
	return untilTold
}

// lookIn is taken before looking at a folder's entries.
func (fs *filesystem) lookIn(dir *node, o vfs.NodeRef) look {
	fs.watches.add(dir, o)
	return dir.folder.look()
}

// lookAt is taken before looking at a pinned node's attributes. A folder's change
// with its entries, of which only its own watch hears.
func (fs *filesystem) lookAt(n *node, o vfs.NodeRef) look {
	switch {
	case o.Gone:
		return look{}
	case n.folder != nil:
		return fs.lookIn(n, o)
	}
	return n.parent.folder.look().of(o.Path)
}
