package gate

import (
	"math"
	"slices"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// write is a change of content through a handle.
type write struct {
	call   string
	offset int64 // or vfs.AtEnd
	data   []byte
	// length is for a range that gets no data. With cut, the file is to end at offset.
	length int64
	cut    bool
	// judged says that it is part of an open, which the guards have passed.
	judged bool
}

// joinSave gives the save that the handle is part of, locked, or nil if no guard needs to see its writes.
func (h *handle) joinSave() *save {
	pipeline := h.gate.judge().pipeline
	if !pipeline.InspectsIO() {
		return nil
	}
	h.joining.Lock()
	defer h.joining.Unlock()
	if h.save == nil {
		if pipeline.Needs(h.gate.handles.pathOf(h))&guard.Writes == 0 {
			return nil
		}
		h.save = h.gate.saves.join(h.id)
	}
	h.save.mu.Lock()
	h.save.file.ref = h.File // any of its handles will do, and this one is open for now
	return h.save
}

// guarded calls act to make a write, unless a guard refuses it.
func (h *handle) guarded(c vfs.Caller, w write, act func() error) error {
	s := h.joinSave()
	if s == nil {
		return act()
	}
	defer s.mu.Unlock()
	if h.refused {
		return syscall.EACCES // the rest of a save that has been taken back
	}
	attr, err := h.takeTurn(s)
	if err != nil {
		return err
	}
	if c.TID == 0 {
		c = h.opener // the kernel writes a mapping's pages in nobody's name
	}
	if w.offset == vfs.AtEnd {
		w.offset = attr.Size
	}
	s.mixed, s.emptied = s.mixed || attr.Size != s.size, s.emptied || w.judged
	end, size := w.offset+int64(len(w.data))+w.length, max(attr.Size, w.offset+int64(len(w.data)))
	if w.cut {
		end, size = math.MaxInt64, w.offset
	}
	if !w.judged {
		if err := h.reviewWrite(c, s, &w, size, end); err != nil {
			return err
		}
	}
	if err := s.before.preserve(h.gate.options.Spool, w.offset, end); err != nil {
		r := never(h.gate.handles.pathOf(h), groups.Edit, "its earlier content cannot be set aside, in case a guard refuses the new: "+cause(err))
		r.errno, r.Failed = syscall.EACCES, true
		return h.gate.refuse(request{caller: c, op: w.call}, r)
	}
	err = act()
	if s.author, s.size = h, size; err != nil || w.length > 0 {
		attr, _ = h.Stat()
		s.size = attr.Size
	}
	return err
}

// takeTurn makes the save this handle's, so that a refusal takes back nothing that another has written.
// A file that has only been emptied so far has nothing of theirs, and its earlier content is still wanted.
func (h *handle) takeTurn(s *save) (vfs.Attr, error) {
	if other := s.author; other != nil && other != h && s.size > 0 {
		made := s.made
		if err := other.endSave(s); err != nil && made {
			h.refused = true // the file that it has open is gone
			return vfs.Attr{}, err
		}
	}
	attr, err := h.Stat()
	if err == nil && !s.begun {
		s.begin(&attr)
	}
	return attr, err
}

func (h *handle) reviewWrite(c vfs.Caller, s *save, w *write, size, end int64) error {
	j, path := h.gate.judge(), h.gate.handles.pathOf(h)
	a := &guard.Event{
		Check: policy.Check{Path: path, Op: groups.Edit}, Stage: guard.Transfer, Offset: w.offset, Bytes: int64(len(w.data)) + w.length,
		File: (&overlay{&s.file, size, w.data, w.offset}).content, Write: s.draftAt(j, path),
	}
	if s.made {
		a.Op = groups.Create
	} else if !h.access.edit {
		a.Op = groups.Append
	}
	a.Write.Extends = a.Write.Extends && (w.offset >= s.before.attr.Size || end == w.offset)
	v := j.newReview(w.call, allowed().as(path, a.Op))
	v.put(a)
	r := h.gate.committed(v)
	if r.Allowed() || h.gate.options.AuditOnly {
		return h.noteOnce(c, w.call, r)
	}
	s.mixed = s.mixed || s.isDatabase(path)
	if !s.mixed && (s.destroys() || r.IsAboutContent) {
		r.Reason += h.takeBack(s)
	}
	return h.gate.refuse(request{caller: c, op: w.call}, r)
}

// noteOnce records what guards have said of a transfer that goes ahead, unless they have said it of this handle before.
func (h *handle) noteOnce(c vfs.Caller, call string, r ruling) error {
	if r.Allowed() && r.evidence == nil {
		return nil
	}
	h.noting.Lock()
	defer h.noting.Unlock()
	known := func(f audit.Finding) bool {
		if slices.Contains(h.noted, f.Guard) {
			return true
		}
		h.noted = append(h.noted, f.Guard)
		return false
	}
	r.evidence = slices.DeleteFunc(r.evidence, known)
	switch req := (request{caller: c, op: call}); {
	case !r.Allowed() && !known(findingOf(&r.Decision)):
		return h.gate.recordOrRefuse(req, r, new(false))
	case len(r.evidence) > 0:
		r.Decision = allowed().Decision
		return h.gate.recordOrRefuse(req, r, nil)
	}
	return nil
}

// leaveSave has the handle's save judged as a whole. An error means that it was refused.
func (h *handle) leaveSave() (err error) {
	s := h.save
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file.ref, h.save = h.File, nil; s.author == h || s.former != nil && h.gate.saves.alone(s) {
		err = h.endSave(s)
	}
	if h.gate.saves.leave(h.id, s) {
		s.close()
	}
	return err
}

func (h *handle) endSave(s *save) error {
	defer s.end()
	j, path := h.gate.judge(), h.gate.handles.pathOf(h)
	attr, err := h.Stat()
	if err != nil || attr.Nlink == 0 {
		return nil
	}
	v := j.newReview("close", allowed().as(path, groups.Edit))
	v.put(&guard.Event{Check: v.ruling.Check, Stage: guard.Save, File: (&overlay{file: &s.file, size: attr.Size}).content, Write: s.draftAt(j, path)})
	r := v.ruling
	switch {
	case r.Allowed() || h.gate.options.AuditOnly:
		return h.noteOnce(h.opener, "close", r)
	case attr.Size != s.size:
		r.Reason += "; it stands, as a program outside is writing to the file too"
		return h.gate.recordOrRefuse(request{caller: h.opener, op: "close"}, r, new(false))
	}
	r.Reason += h.takeBack(s)
	return h.gate.refuse(request{caller: h.opener, op: "close"}, r)
}
