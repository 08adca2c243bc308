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
	// unwatchedTTL is how long the kernel may cache what the host can change without an event.
	// It is under a second, because the kernel rounds it up to its own tick.
	unwatchedTTL = 950 * time.Millisecond
	// initialTTL is for a directory's attributes until the directory has its own watch, which the next GETATTR adds.
	initialTTL = 80 * time.Millisecond
	// watchedTTL is for what a watch covers. It is finite only because a few changes
	// raise no event, such as a write through a hard link from outside the root.
	watchedTTL = 10 * time.Minute
)

// folder.watch holds one of these values, or the watch's id.
const (
	notTried    = 0
	unwatchable = -1
)

// watchTable records which directories are watched for the host's edits.
type watchTable struct {
	watcher vfs.Watcher // nil if none could be created
	warn    func(string)
	// mu guards nodes and warned. It also orders adding a watch against removing it,
	// because inotify gives all watches on one directory the same id.
	mu     sync.Mutex
	nodes  map[int32][]*node // by watch id
	limit  int
	warned bool
}

// watchLimit returns how many inotify watches to use. It leaves half of the user's limit for other programs, such as an editor.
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
	var id int32
	var err error = syscall.ENOSPC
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

// remove stops watching for a directory that the kernel has forgotten. The watch stays if another node shares it.
func (t *watchTable) remove(dir *node) {
	t.mu.Lock()
	defer t.mu.Unlock()
	id := dir.folder.watch.Swap(unwatchable)
	rest := slices.DeleteFunc(slices.Clone(t.nodes[id]), func(n *node) bool { return n == dir })
	if len(rest) > 0 {
		t.nodes[id] = rest
	} else if t.nodes[id] != nil {
		delete(t.nodes, id)
		t.watcher.Remove(id)
	}
}

// affectedDirs returns the directories that an event is about. If their watches may have
// ended, it resets them to notTried, so that add watches them again.
func (t *watchTable) affectedDirs(e vfs.Event) (dirs []*node) {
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

// cacheToken decides the TTL of a reply. Take it before reading the backing directory.
//
// A reply gets watchedTTL only if the directory was watched when the token was taken, and none of its
// events has been handled since. Such an event's invalidation could have reached the kernel before the reply.
type cacheToken struct {
	folder *folder // nil if the directory was not watched
	events uint32  // folder.events when the token was taken
	// uncacheable forces a TTL of zero.
	uncacheable bool
}

// watched reports whether the directory was watched when the token was taken.
func (c cacheToken) watched() bool { return c.folder != nil }

// forName returns the token for one name. A SQLite journal is never cached: SQLite looks for it under
// a lock that the host has just released, and a cached answer would make it skip a rollback.
func (c cacheToken) forName(name string) cacheToken {
	c.uncacheable = vfs.IsJournal(name)
	return c
}

func (f *folder) token() cacheToken {
	if events := f.events.Load(); f.watch.Load() > 0 {
		return cacheToken{folder: f, events: events}
	}
	return cacheToken{}
}

func (c cacheToken) ttl() time.Duration {
	if c.uncacheable {
		return 0
	}
	if !c.watched() || c.folder.events.Load() != c.events {
		return unwatchedTTL
	}
	return watchedTTL
}

// dirToken tries to watch dir, and returns a token for its entries.
func (fs *filesystem) dirToken(dir *node, o vfs.NodeRef) cacheToken {
	fs.watches.add(dir, o)
	return dir.folder.token()
}

// attrToken returns a token for a pinned node's attributes. A file uses its parent's watch.
// A directory needs its own, because its attributes change with its entries, which the parent's watch does not report.
func (fs *filesystem) attrToken(n *node, o vfs.NodeRef) cacheToken {
	switch {
	case o.Gone:
		return cacheToken{}
	case n.folder != nil:
		return fs.dirToken(n, o)
	}
	return n.parent.folder.token().forName(o.Path)
}
