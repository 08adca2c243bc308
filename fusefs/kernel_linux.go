package fusefs

import (
	"encoding/binary"
	"sync"
	"unsafe"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// kernel sends notifications. See the package comment for when each is safe.
// One about a node that the kernel has forgotten fails, which is no harm.
type kernel struct {
	device int
	mu     sync.Mutex
	hushed bool
	active sync.WaitGroup
	held   heldNames
}

// hush waits for the notifications under way, and drops those that follow. They
// can wait on a request, so this comes before the last worker stops.
func (k *kernel) hush() {
	k.mu.Lock()
	k.hushed = true
	k.mu.Unlock()
	k.active.Wait()
}

// notify sends a message whose body is three words, or two.
func (k *kernel) notify(code int32, payload []byte, body ...uint64) error {
	k.mu.Lock()
	if k.hushed {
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

// dropAttrs reports whether the kernel knows the node.
func (k *kernel) dropAttrs(id uint64) bool {
	const noContent = ^uint64(0)
	return k.notify(fuse.NOTIFY_INVAL_INODE, nil, id, noContent, 0) != unix.ENOENT
}

// dropContent drops a file's data, a symlink's target or a folder's listing, and the attributes.
func (k *kernel) dropContent(id uint64) { k.dropRange(id, 0, 0) }

func (k *kernel) dropRange(id, offset, size uint64) {
	_ = k.notify(fuse.NOTIFY_INVAL_INODE, nil, id, offset, size)
}

// dropName drops a name, or its absence, with all that is cached beneath it.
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
	if !k.held.putOff(dir, name) {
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

// openBacking lets the kernel read and write a descriptor's file by itself.
func (k *kernel) openBacking(fd int) (int32, error) {
	id, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(k.device), backingOpen, uintptr(unsafe.Pointer(&fuse.BackingMap{Fd: int32(fd)})))
	if errno != 0 {
		return 0, errno
	}
	return int32(id), nil
}

func (k *kernel) closeBacking(id int32) { _ = unix.IoctlSetPointerInt(k.device, backingClose, int(id)) }
