package history

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
)

// maxFreeMargin caps the space that history leaves free, which is otherwise a tenth of the disk.
const maxFreeMargin = 10 << 30

var errOverMaxSize = errors.New("history is full, at its max_size")

// budget decides how much of the disk a session's history may take. It is safe for concurrent use.
type budget struct {
	mu sync.Mutex // guards all below
	// own is the space used by this session's history, and others the space used by other histories of the same root.
	own, others int64
	// optional is the space reserved for backups whose priority is not essential.
	optional int64
	// older are the root's histories that may be removed to make room, oldest first.
	older []Stored
}

// spaceRequest asks for the space to back up one file.
type spaceRequest struct {
	space    int64
	priority priority
	// isCopy is false for a backup by hard link, which takes no more of the disk than the file did.
	isCopy bool
}

// measureOthers adds up the space used by the other histories of the session's root.
func (b *budget) measureOthers(session Session) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, other := range List(session.StateDir) {
		if other.Root != session.Root || other.ID == session.ID {
			continue
		}
		b.others += other.Size()
		if !other.IsLive {
			b.older = append(b.older, other)
		}
	}
}

func (b *budget) add(space int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.own += space
}

func (b *budget) used() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.own
}

// reserve grants a request for space on the disk that holds dir. If it cannot, it returns how many bytes would have to be freed,
// and the reason.
func (b *budget) reserve(request spaceRequest, limits Limits, dir *os.File) (shortfall int64, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if excess := b.own + b.others + request.space - limits.MaxSize; limits.MaxSize > 0 && excess > 0 {
		return excess, fmt.Errorf("%w of %s", errOverMaxSize, strictyaml.SizeText(limits.MaxSize))
	}
	if request.isCopy || request.priority != essential {
		var disk unix.Statfs_t
		if err := unix.Fstatfs(int(dir.Fd()), &disk); err != nil {
			return 0, err
		}
		free := int64(disk.Bavail) * disk.Bsize
		// A filesystem that gives no size, such as ramfs, has no known limit.
		if needed := b.freeSpaceNeeded(request, int64(disk.Blocks)*disk.Bsize); disk.Blocks > 0 && needed > free {
			return needed - free, fmt.Errorf("history has no room for its %s, as the disk has %s free",
				strictyaml.SizeText(request.space), strictyaml.SizeText(free))
		}
	}
	b.own += request.space
	if request.priority != essential {
		b.optional += request.space
	}
	return 0, nil
}

// freeSpaceNeeded returns how much of the disk must be free to grant a request. No backup may take more than half of the free
// space, and only a small, essential one may use the margin.
func (b *budget) freeSpaceNeeded(request spaceRequest, diskSize int64) int64 {
	margin := min(diskSize/10, maxFreeMargin)
	switch {
	case request.priority != essential:
		return max(2*(b.optional+request.space), request.space+margin)
	case request.space > largeFileSize:
		return max(2*request.space, request.space+margin)
	}
	return 2 * request.space
}

// reclaimable returns the space that removing all the older histories would free.
func (b *budget) reclaimable() (space int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, old := range b.older {
		space += old.Size()
	}
	return space
}

// removeOldest tries to remove the oldest of the root's ended histories. It returns false if none is left to try.
func (b *budget) removeOldest() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.older) == 0 {
		return false
	}
	oldest := b.older[0]
	b.older = b.older[1:]
	if size := oldest.Size(); oldest.Remove() == nil {
		b.others -= size
	}
	return true
}
