package fusefs

import (
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

func (fs *filesystem) GetXAttr(_ <-chan struct{}, in *fuse.InHeader, name string, buf []byte) (size uint32, status fuse.Status) {
	if name == "security.capability" {
		// The kernel asks for this before writes and chown. A nosuid mount ignores file capabilities anyway.
		return 0, fuse.ENODATA
	}
	status = fs.withNode(in.NodeId, func(_ *node, o vfs.NodeRef) error {
		n, err := fs.backend.GetXattr(callerOf(in), o, name, buf)
		size = uint32(max(n, 0))
		return err
	})
	return size, status
}

func (fs *filesystem) ListXAttr(_ <-chan struct{}, in *fuse.InHeader, buf []byte) (size uint32, status fuse.Status) {
	status = fs.withNode(in.NodeId, func(_ *node, o vfs.NodeRef) error {
		names, err := fs.backend.ListXattr(o)
		size = uint32(len(names))
		if err != nil {
			return err
		}
		copy(buf, names)
		if len(buf) < len(names) {
			return syscall.ERANGE
		}
		return nil
	})
	return size, status
}

func (fs *filesystem) SetXAttr(_ <-chan struct{}, in *fuse.SetXAttrIn, name string, value []byte) fuse.Status {
	return fs.withNode(in.NodeId, func(_ *node, o vfs.NodeRef) error {
		return fs.backend.SetXattr(callerOf(&in.InHeader), o, name, value, int(in.Flags))
	})
}

func (fs *filesystem) RemoveXAttr(_ <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return fs.withNode(in.NodeId, func(_ *node, o vfs.NodeRef) error { return fs.backend.RemoveXattr(callerOf(in), o, name) })
}
