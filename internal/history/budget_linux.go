package history

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
)

// maxMargin bounds the tenth of the disk that history leaves free.
const maxMargin = 10 << 30

var errOverMaxSize = errors.New("history is full, at its max_size")

// budget decides how much of the disk a session's history may take. It is safe for concurrent use.
type budget struct {
	mu sync.Mutex // guards all below
	// own is what this session's history takes, and others what the root's other ones do.
	own, others int64
	// optional is what has been claimed for content that is not essential.
	optional int64
	// older are the root's histories that can make way, oldest first.
	older []Stored
}

// claim asks for space for one file.
type spaceRequest struct {
	space    int64
	priority priority
	// isCopy is false for a link, which takes no more of the disk than the file did.
	isCopy bool
}

// countOthers measures the other histories of the session's root.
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

// take grants a claim on the disk that dir lies on. Otherwise it says how much would have to be freed, and why.
func (b *budget) reserve(c spaceRequest, limits Limits, dir *os.File) (shortfall int64, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if excess := b.own + b.others + c.space - limits.MaxSize; limits.MaxSize > 0 && excess > 0 {
		return excess, fmt.Errorf("%w of %s", errOverMaxSize, strictyaml.SizeText(limits.MaxSize))
	}
	if c.isCopy || c.priority != essential {
		var disk unix.Statfs_t
		if err := unix.Fstatfs(int(dir.Fd()), &disk); err != nil {
			return 0, err
		}
		free := int64(disk.Bavail) * disk.Bsize
		// A filesystem that gives no size, such as ramfs, has no known limit.
		if needed := b.freeSpaceNeeded(c, int64(disk.Blocks)*disk.Bsize); disk.Blocks > 0 && needed > free {
			return needed - free, fmt.Errorf("history has no room for its %s, as the disk has %s free", strictyaml.SizeText(c.space), strictyaml.SizeText(free))
		}
	}
	b.own += c.space
	if c.priority != essential {
		b.optional += c.space
	}
	return 0, nil
}

// freeSpaceNeeded lets no file take more than half of what is free. Only a small, essential one may cut into the margin.
func (b *budget) freeSpaceNeeded(c spaceRequest, diskSize int64) int64 {
	margin := min(diskSize/10, maxMargin)
	switch {
	case c.priority != essential:
		return max(2*(b.optional+c.space), c.space+margin)
	case c.space > largeFile:
		return max(2*c.space, c.space+margin)
	}
	return 2 * c.space
}

// freeable is the space that the older histories take.
func (b *budget) reclaimable() (space int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, old := range b.older {
		space += old.Size()
	}
	return space
}

// removeOldest reports whether there was an older history to try.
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
