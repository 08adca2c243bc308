package fusefs

import (
	"encoding/binary"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// kernel sends notifications. See the package comment for when each is safe.
// One about a node that the kernel has forgotten fails, which is no harm.
type kernel struct{ device int }

func (k kernel) notify(code int32, body []byte, payload []byte) error {
	const headerSize = 16
	head := make([]byte, headerSize, headerSize+len(body))
	binary.NativeEndian.PutUint32(head, uint32(headerSize+len(body)+len(payload)))
	binary.NativeEndian.PutUint32(head[4:], uint32(-code))
	_, err := unix.Writev(k.device, [][]byte{append(head, body...), payload})
	return err
}

func words(values ...uint64) []byte {
	body := make([]byte, 0, 8*len(values))
	for _, v := range values {
		body = binary.NativeEndian.AppendUint64(body, v)
	}
	return body
}

func (k kernel) dropAttrs(id uint64) {
	const noContent = ^uint64(0)
	_ = k.notify(fuse.NOTIFY_INVAL_INODE, words(id, noContent, 0), nil)
}

// dropContent drops a file's data, a symlink's target or a folder's listing, and the attributes.
func (k kernel) dropContent(id uint64) {
	_ = k.notify(fuse.NOTIFY_INVAL_INODE, words(id, 0, 0), nil)
}
