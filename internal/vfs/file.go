package vfs

import (
	"strings"
	"syscall"
)

// File is an open regular file. It keeps the rights that it was opened with.
type File interface {
	Stat() (Attr, error)
	Read(c Caller, buf []byte, offset int64) (int, error)
	// WriteAt writes at offset, or at the end of the file if that is AtEnd.
	WriteAt(c Caller, data []byte, offset int64) (int, error)
	CopyTo(c Caller, dest File, from, to int64, size int) (int, error)
	Allocate(c Caller, mode uint32, offset, size int64) error
	// SeekRegion is lseek with SEEK_DATA or SEEK_HOLE.
	SeekRegion(offset int64, whence int) (int64, error)
	Sync(dataOnly bool) error
	// Flock takes or drops a flock(2) lock, and never waits.
	Flock(how int) error
	// NewLocker makes an owner for byte-range locks on this file.
	NewLocker(c Caller) (Locker, error)
	// Uncached reports whether every read and write must reach the server, bypassing the page cache.
	Uncached() bool
	// NeedsReadInspection reports whether reads must reach the server, except for repeats through the same handle.
	NeedsReadInspection() bool
	// Passthrough reports whether the kernel may read and write the backing file directly, without the server.
	Passthrough() bool
	// WithBackingFD calls use with a descriptor of the backing file, to register with the kernel for passthrough.
	WithBackingFD(use func(fd int) error) error
	// MarkPassthrough records that the kernel is going to use the backing file directly.
	MarkPassthrough()
	// Bind records the FUSE node through which the file was opened.
	Bind(node uint64)
	// MayClose records that from now on the program may have closed the file, although Close has not been called yet.
	MayClose()
	Close()
}

// Flusher is a File that must hear of each close(2) before that returns.
type Flusher interface {
	Flush(c Caller)
}

// SharedMemorySuffix ends the name of the file that the users of a SQLite
// database in WAL mode all map.
const SharedMemorySuffix = "-shm"

// IsJournal reports whether a name is that of a file which SQLite keeps beside a database.
func IsJournal(name string) bool {
	return strings.HasSuffix(name, "-journal") || strings.HasSuffix(name, "-wal") || strings.HasSuffix(name, SharedMemorySuffix)
}

// AtEnd is the offset of an append.
const AtEnd = -1

// Locker holds one owner's byte-range locks, in a way that the host sees too.
type Locker interface {
	// Set takes or drops a lock, and never waits.
	Set(lock *syscall.Flock_t) error
	// Test replaces lock with one that conflicts, or sets its type to F_UNLCK.
	Test(lock *syscall.Flock_t) error
	Close()
}

// Folder is an open folder, for describing the entries of its listing.
type Folder interface {
	Stat(name string) (Attr, error)
	Close()
}
