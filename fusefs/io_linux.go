package fusefs

import (
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// withFile calls act with the file of handle fh.
func (fs *filesystem) withFile(fh uint64, act func(vfs.File) error) fuse.Status {
	h := fs.handles.get(fh)
	if h == nil {
		return fuse.EBADF
	}
	return statusOf(act(h.file))
}

func (fs *filesystem) Read(_ <-chan struct{}, in *fuse.ReadIn, buf []byte) (result fuse.ReadResult, status fuse.Status) {
	status = fs.withFile(in.Fh, func(f vfs.File) error {
		n, err := f.Read(callerOf(&in.InHeader), buf, int64(in.Offset))
		if err == nil { // otherwise go-fuse would replace the error with the result's OK status, which reads as end of file
			result = inPlaceResult(buf[:n])
		}
		return err
	})
	return result, status
}

// inPlaceResult is read data that is already in the reply's buffer, so go-fuse has nothing to copy.
type inPlaceResult []byte

func (f inPlaceResult) Bytes([]byte) ([]byte, fuse.Status) { return f, fuse.OK }
func (f inPlaceResult) Size() int                          { return len(f) }
func (f inPlaceResult) Done()                              {}

func (fs *filesystem) Write(_ <-chan struct{}, in *fuse.WriteIn, data []byte) (written uint32, status fuse.Status) {
	offset := int64(in.Offset)
	mapped := in.WriteFlags&fuse.WRITE_CACHE != 0
	if in.Flags&syscall.O_APPEND != 0 && !mapped {
		offset = vfs.AtEnd // the kernel's idea of the end may be older than the host's last append
	}
	h := fs.handles.get(in.Fh)
	if h == nil {
		return 0, fuse.EBADF
	}
	n, err := h.file.WriteAt(callerOf(&in.InHeader), data, offset)
	if err != nil {
		fs.dropAfterFailedWrite(h.node, mapped)
	}
	if n > 0 && h.direct && fs.nodes.hasOtherUsers(h) {
		fs.kernel.dropRange(h.node.id, in.Offset, uint64(n)) // older kernels keep the cached pages after a direct write
	}
	if n > 0 && !mapped {
		err = nil // a short write; the next one reports the error
	}
	return uint32(n), statusOf(err)
}

// dropAfterFailedWrite invalidates n's content. The kernel keeps the bytes of a failed write in the page cache, and those
// of a save that was rolled back. Open handles would read them, and a mapping would write them out.
// The kernel may hold a page's lock until the write is answered, so the wait for the invalidation is bounded.
func (fs *filesystem) dropAfterFailedWrite(n *node, mapped bool) {
	fs.nodes.markContentStale(n)
	dropped := make(chan struct{})
	go func() {
		defer close(dropped)
		fs.kernel.dropContent(n.id)
	}()
	if mapped {
		return // write-back always holds the pages' locks, so waiting is useless
	}
	select {
	case <-dropped:
	case <-time.After(10 * time.Millisecond):
	}
}

func (fs *filesystem) CopyFileRange(_ <-chan struct{}, in *fuse.CopyFileRangeIn) (copied uint32, status fuse.Status) {
	dest := fs.handles.get(in.FhOut)
	if dest == nil {
		return 0, fuse.EBADF
	}
	// The reply counts in 32 bits, and callers go on after a short copy.
	const maxCopy = 1 << 30
	status = fs.withFile(in.FhIn, func(f vfs.File) error {
		n, err := f.CopyTo(callerOf(&in.InHeader), dest.file, int64(in.OffIn), int64(in.OffOut), int(min(in.Len, maxCopy)))
		copied = uint32(max(n, 0))
		return err
	})
	return copied, status
}

func (fs *filesystem) Fallocate(_ <-chan struct{}, in *fuse.FallocateIn) fuse.Status {
	return fs.withFile(in.Fh, func(f vfs.File) error {
		return f.Allocate(callerOf(&in.InHeader), in.Mode, int64(in.Offset), int64(in.Length))
	})
}

func (fs *filesystem) Lseek(_ <-chan struct{}, in *fuse.LseekIn, out *fuse.LseekOut) fuse.Status {
	return fs.withFile(in.Fh, func(f vfs.File) error {
		offset, err := f.SeekRegion(int64(in.Offset), int(in.Whence))
		out.Offset = uint64(offset)
		return err
	})
}

func (fs *filesystem) Fsync(_ <-chan struct{}, in *fuse.FsyncIn) fuse.Status {
	const dataOnly = 1
	return fs.withFile(in.Fh, func(f vfs.File) error { return f.Sync(in.FsyncFlags&dataOnly != 0) })
}

// Ioctl answers ENOTTY, as a regular file does. isatty does not expect ENOSYS.
func (fs *filesystem) Ioctl(<-chan struct{}, *fuse.IoctlIn, []byte, *fuse.IoctlOut, []byte) fuse.Status {
	return fuse.Status(syscall.ENOTTY)
}
