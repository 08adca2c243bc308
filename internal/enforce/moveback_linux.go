package enforce

// An editor moves a file aside before it saves, and moves it back if the save fails. That undoes an approved move, so it
// needs no further question, as long as the file is the same and unchanged.

import (
	"crypto/sha256"
	"slices"
	"sync"

	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// maxApprovedMoves is how many of the latest approved moves can be taken back.
const maxApprovedMoves = 64

// fileMove is a rename of a regular file to a free name, with the state of the file.
type fileMove struct {
	from, to string
	id       vfs.FileID
	mode     uint32
	digest   [sha256.Size]byte
}

type approvedMoves struct {
	mu     sync.Mutex // guards the other fields. No other lock is taken while it is held.
	moves  []fileMove // oldest first
	policy string     // the hash of the policy under which they were approved
}

// usePolicy forgets the moves if the policy has changed, since that ends every approval.
func (a *approvedMoves) usePolicy(hash string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if hash != a.policy {
		a.policy = hash
		a.moves = nil
	}
}

// fileMoveOf is not ok for any other operation, nor for a file that is too large to compare.
func (e *Enforcer) fileMoveOf(op *authz.Op) (move fileMove, ok bool) {
	if op.Kind != authz.Rename {
		return fileMove{}, false
	}
	m := &op.Moves[0]
	if !m.File.IsRegular() || m.Replaces != nil {
		return fileMove{}, false
	}
	content, ok := e.contentForDiff(m.From)
	return fileMove{from: m.From, to: m.To, id: m.File.FileID, mode: m.File.Mode, digest: sha256.Sum256(content)}, ok
}

// noteApproved is for an operation that a person has said yes to, before it is carried out.
func (e *Enforcer) noteApproved(op *authz.Op) {
	move, ok := e.fileMoveOf(op)
	if !ok {
		return
	}
	a := &e.approvedMoves
	a.mu.Lock()
	defer a.mu.Unlock()
	a.moves = append(a.moves, move)
	if len(a.moves) > maxApprovedMoves {
		a.moves = slices.Delete(a.moves, 0, 1)
	}
}

// takeMoveBack reports whether op undoes an approved move. Each can be undone once.
func (e *Enforcer) takeMoveBack(op *authz.Op) bool {
	back, ok := e.fileMoveOf(op)
	if !ok {
		return false
	}
	forth := back
	forth.from = back.to
	forth.to = back.from
	a := &e.approvedMoves
	a.mu.Lock()
	defer a.mu.Unlock()
	i := slices.Index(a.moves, forth)
	if i < 0 {
		return false
	}
	a.moves = slices.Delete(a.moves, i, i+1)
	return true
}
