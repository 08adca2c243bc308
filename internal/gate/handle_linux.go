package gate

import (
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// heldName is what a handle is judged by.
type heldName struct {
	path string
	// lost says that the file was removed from there, or replaced. That is final, as it is for the kernel's node.
	lost bool
}

func (n heldName) is(path string) bool { return !n.lost && n.path == path }

// handle is an open file, with the rights that it was granted.
type handle struct {
	tree.File
	gate    *Gate
	id      vfs.FileID
	access  access
	scratch *scratchFile // set if opening it created the file
	// recording guards history, which is set for a handle that can write, and isUnseen.
	recording sync.Mutex
	history   *history.OpenFile
	// isUnseen says that the kernel writes through the handle by itself.
	isUnseen bool
	// mustSeeWrites says that the file has content which the host may be changing too.
	mustSeeWrites bool
	// mayBeReflog says that it was opened to append to a file named HEAD.
	mayBeReflog bool
	// stored says that the file has lost its last name, and lives on in history by a link.
	stored   bool
	users    atomic.Int32 // the kernel, and each borrower
	node     atomic.Uint64
	heldName // guarded by handleTable.mu
	// raised says that the file has setuid or setgid bits, which its first write drops.
	raised   atomic.Bool
	mayClose atomic.Bool
	// editUnjudged marks an appender whose first edit has yet to be put to the guards that look past the path, or
	// in an audit-only session to the policy.
	editUnjudged atomic.Bool
	// orphaned is when the file lost its name, for a handle that only holds on to it.
	orphaned atomic.Pointer[time.Time]

	// approved are the askers to which a person said yes when it was opened.
	approved []string

	opener  vfs.Caller
	joining sync.Mutex // guards save
	save    *save
	// refused says that its save has been taken back. The save's mu guards it.
	refused bool
	noting  sync.Mutex // guards noted
	// noted are the guards whose word on its transfers is in the log.
	noted []quote.Text
}

func (g *Gate) newHandle(file tree.File, at heldName, attr *vfs.Attr, granted access) *handle {
	h := &handle{File: file, gate: g, id: attr.FileID, access: granted, heldName: at}
	h.raised.Store(raisingBits(attr.Mode) != 0)
	h.users.Store(1)
	g.handles.add(h)
	return h
}

// startHistory ends the change that has opened the handle, and has history follow its writes.
func (h *handle) startHistory(change *history.Change, path string, flags int) {
	h.recording.Lock()
	defer h.recording.Unlock()
	h.history = change.KeepOpen()
	h.mayBeReflog = flags&syscall.O_APPEND != 0 && strings.HasSuffix(path, "logs/HEAD")
}

// openedBy readies a handle that a program has opened. made is set if that created the file.
func (h *handle) openedBy(c vfs.Caller, attr *vfs.Attr, made *creation) {
	g := h.gate
	if h.opener = c; !g.judge().pipeline.InspectsIO() || !h.access.edit && !h.access.append && made == nil {
		return
	}
	s := h.joinSave()
	if s == nil {
		return
	}
	defer s.mu.Unlock()
	if made != nil {
		s.begin(attr)
		by := g.creator(c)
		s.made, s.anonymous, s.byGit = true, made.exclusive && attr.Mode&0o077 == 0, by.process.Command == "git"
		s.former = g.formers.take(g.handles.pathOf(h), &by)
	}
}

type creation struct{ exclusive bool }

func (h *handle) Bind(node uint64) { h.node.Store(node) }

func (h *handle) MayClose() { h.mayClose.Store(true) }

// Uncached is true of an append-only handle, whose write would be seen in the cache before it could be refused.
func (h *handle) Uncached() bool { return h.access.append && !h.access.edit }

// beforeWrite readies the file for any change of its content.
func (h *handle) beforeWrite() error {
	if !h.raised.Load() {
		return nil
	}
	err := dropRaisingBits(h.File)
	h.raised.Store(err != nil)
	return err
}

// beforeEdit is beforeWrite for all but an append, and refuses an append-only handle.
func (h *handle) beforeEdit(c vfs.Caller, op string) error {
	if h.access.edit {
		if h.editUnjudged.Load() {
			if err := h.gate.admitOne(c, op, h.gate.handles.pathOf(h), groups.Edit, false); err != nil {
				return err
			}
			h.editUnjudged.Store(false)
		}
		return h.beforeWrite()
	}
	j := h.gate.judge()
	r := j.reviewed(j.check(h.gate.handles.pathOf(h), groups.Edit, false))
	if r.Allowed() {
		r = r.because("it was opened where only appending was allowed")
		r.Alternative = "open it again"
	}
	return h.gate.refuse(request{caller: c, op: op}, r.tooLateToAsk())
}

func (h *handle) WriteAt(c vfs.Caller, data []byte, offset int64) (n int, err error) {
	err = h.recorded(c, "write", func() error {
		if offset == vfs.AtEnd {
			err = h.beforeWrite()
		} else {
			err = h.beforeEdit(c, "write")
		}
		if err != nil {
			return err
		}
		return h.guarded(c, write{call: "write", offset: offset, data: data}, func() (err error) {
			n, err = writer.File(h.File).WriteAt(data, offset)
			return err
		})
	})
	h.noteCommits(data[:n])
	return n, err
}

// truncate is told whether it is part of an open.
func (h *handle) truncate(c vfs.Caller, size int64, opening bool) (vfs.Attr, error) {
	err := h.edit(c, write{call: "truncate", offset: size, cut: true, judged: opening}, func() error { return writer.File(h.File).Truncate(size) })
	if err != nil {
		return vfs.Attr{}, err
	}
	return h.Stat()
}

func (h *handle) Allocate(c vfs.Caller, mode uint32, offset, size int64) error {
	return h.edit(c, write{call: "fallocate", offset: offset, length: size}, func() error { return writer.File(h.File).Allocate(mode, offset, size) })
}

// edit calls act to make a write that is no append.
func (h *handle) edit(c vfs.Caller, w write, act func() error) error {
	return h.recorded(c, w.call, func() error {
		if err := h.beforeEdit(c, w.call); err != nil {
			return err
		}
		return h.guarded(c, w, act)
	})
}

func (h *handle) CopyTo(c vfs.Caller, dest vfs.File, from, to int64, size int) (n int, err error) {
	const op = "copy_file_range"
	target, ok := dest.(*handle)
	if !ok {
		return 0, syscall.EXDEV
	}
	if err := h.gate.admitOne(c, op, h.gate.handles.pathOf(h), groups.Copy, false); err != nil {
		return 0, err
	}
	err = target.recorded(c, op, func() (err error) {
		if err := target.beforeEdit(c, op); err != nil {
			return err
		}
		if s := target.joinSave(); s != nil || h.NeedsReadInspection() {
			if s != nil {
				s.copied = true
				s.mu.Unlock()
			}
			return syscall.EXDEV // the kernel then reads and writes, which the guards see
		}
		n, err = writer.File(target.File).CopyFrom(h.File, from, to, size)
		return err
	})
	return n, err
}

func (h *handle) Close() {
	if h.save != nil {
		// A guard may take the save back, which is the session's doing too.
		h.recording.Lock()
		file := h.history
		hasBegun := file.BeginWrite()
		h.recording.Unlock()
		_ = h.leaveSave() // the program has gone on, and hears of it on its standard error
		if hasBegun {
			file.EndWrite()
		}
	}
	h.gate.handles.remove(h)
	if h.scratch != nil {
		h.gate.scratch.closed(h.scratch, h.Born())
	}
	h.closeHistory()
	h.release()
}

func (h *handle) release() {
	if h.users.Add(-1) == 0 {
		h.File.Close()
	}
}
