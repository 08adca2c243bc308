package fusefs

import (
	"encoding/binary"
	"sync"
	"unsafe"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// kernel sends notifications to the kernel. See the package comment for when each is safe.
// A notification about a node that the kernel has forgotten fails, which is harmless.
type kernel struct {
	device   int
	mu       sync.Mutex // guards stopped, and additions to active
	stopped  bool
	active   sync.WaitGroup // notifications in progress
	deferred deferredInvalidations
}

// stop waits for the notifications in progress, and discards later ones.
// A notification can wait for a request, so call stop before the last worker ends.
func (k *kernel) stop() {
	k.mu.Lock()
	k.stopped = true
	k.mu.Unlock()
	k.active.Wait()
}

// notify sends a notification: a header, a body of two or three 64-bit words, and then payload.
func (k *kernel) notify(code int32, payload []byte, body ...uint64) error {
	k.mu.Lock()
	if k.stopped {
		k.mu.Unlock()
		return unix.ENODEV
	}
	k.active.Add(1)
	k.mu.Unlock()
	defer k.active.Done()
	const headerSize = 16
	var room [headerSize + 3*8]byte
	head := room[:headerSize]
	for _, word := range body {
		head = binary.NativeEndian.AppendUint64(head, word)
	}
	binary.NativeEndian.PutUint32(head, uint32(len(head)+len(payload)))
	binary.NativeEndian.PutUint32(head[4:], uint32(-code))
	_, err := unix.Writev(k.device, [][]byte{head, payload})
	return err
}

// dropAttrs invalidates a node's attributes, and reports whether the kernel knows the node.
func (k *kernel) dropAttrs(id uint64) bool {
	const noContent = ^uint64(0)
	return k.notify(fuse.NOTIFY_INVAL_INODE, nil, id, noContent, 0) != unix.ENOENT
}

// dropContent invalidates a file's data, a symlink's target or a directory's listing, and the attributes.
func (k *kernel) dropContent(id uint64) { k.dropRange(id, 0, 0) }

func (k *kernel) dropRange(id, offset, size uint64) {
	_ = k.notify(fuse.NOTIFY_INVAL_INODE, nil, id, offset, size)
}

// dropName invalidates a directory entry, positive or negative, with all that is cached beneath it.
// Here and in store, a 32-bit size and its padding are sent as one little-endian word.
func (k *kernel) dropName(dir uint64, name string) {
	k.invalidateName(dir, name, 0)
}

// expireName has the kernel ask about a name before it uses it again. Before Linux 6.2 it is dropName.
func (k *kernel) expireName(dir uint64, name string) {
	const expireOnly = 1 << 32
	k.invalidateName(dir, name, expireOnly)
}

func (k *kernel) invalidateName(dir uint64, name string, flags uint64) {
	if !k.deferred.add(dir, name) {
		_ = k.notify(fuse.NOTIFY_INVAL_ENTRY, append([]byte(name), 0), dir, flags|uint64(len(name)))
	}
}

// store puts a file's whole content in the kernel's cache.
func (k *kernel) store(id uint64, content []byte) error {
	return k.notify(fuse.NOTIFY_STORE_CACHE, content, id, 0, uint64(len(content)))
}

const (
	backingOpen  = 0x4010e501 // FUSE_DEV_IOC_BACKING_OPEN
	backingClose = 0x4004e502 // FUSE_DEV_IOC_BACKING_CLOSE
)

// openBacking registers fd for passthrough, and returns the kernel's id for it.
func (k *kernel) openBacking(fd int) (int32, error) {
	id, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(k.device), backingOpen, uintptr(unsafe.Pointer(&fuse.BackingMap{Fd: int32(fd)})))
	if errno != 0 {
		return 0, errno
	}
	return int32(id), nil
}

func (k *kernel) closeBacking(id int32) { _ = unix.IoctlSetPointerInt(k.device, backingClose, int(id)) }
