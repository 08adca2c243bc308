package overlay

import (
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/enforce"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// openCopies knows which copy each node has open. A node may have been made for the host's file.
type openCopies struct {
	// growth is how much the open copies have grown.
	growth atomic.Int64
	// count is the length of byNode. While it is 0 nothing takes mu.
	count  atomic.Int32
	mu     sync.Mutex // guards byNode and its values
	byNode map[uint64]*openCopy
}

type openCopy struct {
	id      vfs.FileID
	handles int
}

func (t *openCopies) add(node uint64, id vfs.FileID, handles int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byNode == nil {
		t.byNode = map[uint64]*openCopy{}
	}
	if t.byNode[node] == nil {
		t.byNode[node] = &openCopy{id: id}
	}
	t.byNode[node].handles += handles
	if t.byNode[node].handles == 0 {
		delete(t.byNode, node)
	}
	t.count.Store(int32(len(t.byNode)))
}

func (t *openCopies) find(node uint64) (vfs.FileID, bool) {
	if t.count.Load() == 0 {
		return vfs.FileID{}, false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if open := t.byNode[node]; open != nil {
		return open.id, true
	}
	return vfs.FileID{}, false
}

// copyFile is an open private copy.
type copyFile struct {
	vfs.File
	overlay *FS
	id      vfs.FileID
	// node is 0 until Bind.
	node uint64
}

// writableCopy is a copyFile that can be written. It keeps to the limits on size, and settles the change when it is closed.
type writableCopy struct {
	copyFile
	opener vfs.Caller
	// growth is its part in openCopies.growth.
	growth atomic.Int64
	// isDirty says that it has been changed since the last Flush.
	isDirty atomic.Bool
}

// wrap gives a function that takes the results of opening or creating a copy.
func (o *FS) wrap(c vfs.Caller, flags int) func(vfs.File, vfs.Attr, error) (vfs.File, vfs.Attr, error) {
	return func(file vfs.File, attr vfs.Attr, err error) (vfs.File, vfs.Attr, error) {
		if err != nil {
			return nil, attr, err
		}
		attr.Volatile = true
		opened := copyFile{File: file, overlay: o, id: attr.FileID}
		if !authz.AccessOf(flags).Writes() {
			return &opened, attr, nil
		}
		return &writableCopy{copyFile: opened, opener: c}, attr, nil
	}
}

func (f *copyFile) name() enforce.Name { return f.File.(interface{ Name() enforce.Name }).Name() }

func (f *copyFile) Bind(node uint64) {
	f.node = node
	f.overlay.open.add(node, f.id, 1)
	f.File.Bind(node)
}

// Passthrough is off, because a writer on the same node would then get round the limits on size.
func (*copyFile) Passthrough() bool { return false }

func (f *copyFile) Close() {
	f.File.Close()
	if f.node != 0 {
		f.overlay.open.add(f.node, f.id, -1)
	}
}

func (f *writableCopy) WriteAt(c vfs.Caller, data []byte, offset int64) (int, error) {
	attr, err := f.Stat()
	if err != nil {
		return 0, err
	}
	end := offset + int64(len(data))
	if offset == vfs.AtEnd {
		end = attr.Size + int64(len(data))
	}
	if err := f.grow(c, authz.Write, attr.Size, end); err != nil {
		return 0, err
	}
	return f.File.WriteAt(c, data, offset)
}

func (f *writableCopy) truncate(c vfs.Caller, node vfs.NodeRef, change vfs.SetAttr) (vfs.Attr, error) {
	attr, err := f.Stat()
	if err == nil {
		err = f.grow(c, authz.Truncate, attr.Size, *change.Size)
	}
	if err != nil {
		return attr, err
	}
	change.Through = f.File
	attr, err = f.overlay.copies.SetAttr(c, node, change)
	attr.Volatile = true
	return attr, err
}

// grow is called before a change that reaches up to end, in a file of the given size.
func (f *writableCopy) grow(c vfs.Caller, kind authz.Kind, size, end int64) error {
	growth := max(end-size, 0)
	if err := f.overlay.checkSize(c, kind, f.name().Path, end, growth); err != nil {
		return err
	}
	f.growth.Add(growth)
	f.overlay.open.growth.Add(growth)
	f.isDirty.Store(true)
	return nil
}

// Allocate is declined, since some of its modes grow a file by more than they are asked for. posix_fallocate then falls back to writing.
func (*writableCopy) Allocate(vfs.Caller, uint32, int64, int64) error { return syscall.EOPNOTSUPP }

// Flush settles what has been written while the writer can still be told of a hold. A shell closes a duplicate before it writes,
// so a file that has only been created or emptied waits for Close.
func (f *writableCopy) Flush(c vfs.Caller) {
	if f.isDirty.Swap(false) {
		f.settle(c)
	}
}

func (f *writableCopy) Close() {
	f.copyFile.Close()
	opener := f.opener
	opener.Request = ownRequest
	f.settle(opener)
	f.overlay.open.growth.Add(-f.growth.Load())
}

func (f *writableCopy) settle(c vfs.Caller) {
	_ = f.overlay.locked(func() error { // the change stays held
		f.overlay.settle(c, f.name().Path)
		return nil
	})
}
