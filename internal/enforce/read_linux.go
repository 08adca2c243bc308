package enforce

import (
	"io"
	"slices"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/staging"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// NeedsReadInspection reports whether a guard must see the file's reads.
func (f *File) NeedsReadInspection() bool { return f.isInspected(guard.Reads) }

func (f *File) isInspected(transfers guard.Needs) bool {
	pipeline := f.enforcer.Authorizer().Pipeline
	return pipeline.InspectsIO() && pipeline.Needs(f.Name().Path)&transfers != 0
}

// Read fetches first, so that the guards see the very bytes that it returns.
// The backing descriptor is readable only if the file was granted reads.
func (f *File) Read(c vfs.Caller, buf []byte, offset int64) (int, error) {
	n, err := f.backing.ReadAt(buf, offset)
	if n == 0 || !f.NeedsReadInspection() {
		return n, err
	}
	if err := f.inspectRead(f.callerOf(c), buf[:n], offset); err != nil {
		return 0, err
	}
	return n, nil
}

func (f *File) inspectRead(c vfs.Caller, data []byte, offset int64) error {
	e := f.enforcer
	attr, err := f.backing.Stat()
	if err != nil {
		return err
	}
	size := max(attr.Size, offset+int64(len(data)))
	content := staging.Overlay{File: readerAt{f.backing}, Size: size, Data: data, Offset: offset}
	event := &guard.Event{
		Check:  policy.Check{Path: f.Name().Path, Op: groups.Read},
		Stage:  guard.Transfer,
		Offset: offset,
		Bytes:  int64(len(data)),
		File:   content.Content,
	}
	d := e.Authorizer().DecideTransfer(authz.Read, event)
	if d.Verdict == policy.Ask && f.wasApprovedBy(d.Askers()) {
		d.Decision = policy.Decision{Verdict: policy.Allow}
	}
	d = e.count(e.waiveAny(d))
	if !d.GoesAhead() {
		return e.Refuse(c, authz.Read, tooLateToAsk(d))
	}
	if err := f.recordOnce(c, authz.Read, d); err != nil {
		return err
	}
	if e.Binding().Pipeline.Mask(event, data) != nil {
		return syscall.EIO
	}
	return nil
}

func (f *File) wasApprovedBy(askers []string) bool {
	return !slices.ContainsFunc(askers, func(asker string) bool { return !slices.Contains(f.approved, asker) })
}

// callerOf attributes to the file's opener what the kernel does in nobody's name, such as writing back a mapping's pages.
func (f *File) callerOf(c vfs.Caller) vfs.Caller {
	if c.TID != 0 {
		return c
	}
	opener := f.opener
	opener.Request = c.Request
	return opener
}

// readerAt adds the io.EOF that io.ReaderAt requires of a short read.
type readerAt struct{ file tree.File }

func (r readerAt) ReadAt(buf []byte, offset int64) (int, error) {
	n, err := r.file.ReadAt(buf, offset)
	if n < len(buf) && err == nil {
		err = io.EOF
	}
	return n, err
}
