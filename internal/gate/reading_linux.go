package gate

import (
	"io"
	"slices"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Watched is true of a handle whose reads a guard must see.
func (h *handle) NeedsReadInspection() bool {
	pipeline := h.gate.judge().pipeline
	return pipeline.InspectsIO() && pipeline.Needs(h.gate.handles.pathOf(h))&guard.Reads != 0
}

// Read fetches first, so that the guards judge the very bytes that it returns.
func (h *handle) Read(c vfs.Caller, buf []byte, offset int64) (int, error) {
	n, err := h.ReadAt(buf, offset)
	if n == 0 || !h.NeedsReadInspection() {
		return n, err
	}
	attr, err := h.Stat()
	if err != nil {
		return 0, err
	}
	if c.TID == 0 {
		c = h.opener
	}
	j, path := h.gate.judge(), h.gate.handles.pathOf(h)
	a := &guard.Event{
		Check: policy.Check{Path: path, Op: groups.Read}, Stage: guard.Transfer, Offset: offset, Bytes: int64(n),
		File: (&overlay{ownReader{h}, max(attr.Size, offset+int64(n)), buf[:n], offset}).content,
	}
	v := j.newReview("read", allowed().as(path, groups.Read))
	v.put(a)
	unapproved := func(asker string) bool { return !slices.Contains(h.approved, asker) }
	if v.ruling.Verdict == policy.Ask && !slices.ContainsFunc(v.ruling.Askers(), unapproved) {
		v.ruling.Decision = allowed().Decision
	}
	r := h.gate.committed(v)
	if !r.Allowed() && !h.gate.options.AuditOnly {
		return 0, h.gate.refuse(request{caller: c, op: "read"}, r.tooLateToAsk())
	}
	if err := h.noteOnce(c, "read", r); err != nil {
		return 0, err
	} else if h.gate.enforced().pipeline.Mask(a, buf[:n]) != nil {
		return 0, syscall.EIO
	}
	return n, nil
}

// ownReader reads a handle's file for the server itself.
type ownReader struct{ *handle }

func (r ownReader) ReadAt(buf []byte, offset int64) (int, error) {
	n, err := r.handle.ReadAt(buf, offset)
	if n < len(buf) && err == nil {
		err = io.EOF
	}
	return n, err
}
