package enforce

import (
	"crypto/sha256"

	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/enforce/approval"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// movedFile is what must stay the same for an approved move to be taken back.
type movedFile struct {
	id     vfs.FileID
	mode   uint32
	digest [sha256.Size]byte
}

// fileMoveOf describes a rename of a regular file to a free name.
// It is not ok for any other operation, nor for a file that is too large to compare.
func (e *Enforcer) fileMoveOf(op *authz.Op) (move approval.Move, ok bool) {
	if op.Kind != authz.Rename {
		return approval.Move{}, false
	}
	m := &op.Moves[0]
	if !m.File.IsRegular() || m.Replaces != nil {
		return approval.Move{}, false
	}
	content, ok := e.contentForDiff(m.From)
	file := movedFile{id: m.File.FileID, mode: m.File.Mode, digest: sha256.Sum256(content)}
	return approval.Move{From: m.From, To: m.To, File: file}, ok
}

// noteApproved is for an operation that a person has said yes to, before it is carried out.
func (e *Enforcer) noteApproved(op *authz.Op) {
	if move, ok := e.fileMoveOf(op); ok {
		e.options.Approvals.NoteMove(move)
	}
}

// takeMoveBack reports whether op undoes an approved move.
func (e *Enforcer) takeMoveBack(op *authz.Op) bool {
	move, ok := e.fileMoveOf(op)
	return ok && e.options.Approvals.TakeMoveBack(move)
}
