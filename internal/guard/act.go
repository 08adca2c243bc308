package guard

import (
	"io"
	"iter"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Event is something that is really about to be done. Unlike a check's, its verdict may
// depend on content and on what the session has done before, so it is never cached.
type Event struct {
	policy.Check
	Stage Stage
	// Call is the filesystem operation, as the log names it.
	Call string
	// To is the new name in a move or a link, if that is known.
	To string
	// Carried says that a file only moves because its folder does.
	Carried bool
	// Alias is set for a rename. It says how the file can be written under another name, or gives "". It may have to wait.
	Alias func() string
	// Exchanged says that a move is half of a swap of two names.
	Exchanged bool
	// Offset and Bytes are the range of a Transfer.
	Offset, Bytes int64
	// File gives the content as it is, or for a write or a save as it would then be. It is nil
	// unless the path is a regular file, and what it gives is good until the act has been reviewed.
	File func() (*io.SectionReader, error)
	// Write is set for a write or a save.
	Write *PendingWrite
}

// Reviewed reports whether an operation is ever an act. Lookups and listings are not, as the kernel caches them.
func Reviewed(op groups.Op) bool {
	return op != groups.Stat && op != groups.List && op != groups.Inspect
}

// Stage is how far an act has got.
type Stage uint8

// The stages.
const (
	// Start is an open, or any operation that is over at once.
	Start Stage = iota
	// Transfer is a read or a write through a handle.
	Transfer
	// Save is a file's new content as a whole: at its last close, or as it arrives by a rename.
	Save
)

// PendingWrite is a file on its way from one content to the next. It is not safe for concurrent use.
type PendingWrite struct {
	// Earlier gives the content that is being replaced, and is nil for a new file.
	Earlier func() (*io.SectionReader, error)
	// Siblings are other files, by path, whose content is not new here, such as the one that a temporary stands in for.
	Siblings iter.Seq2[string, *io.SectionReader]
	// From is where a file that arrives by a rename has been, and Temporary says that its mover has just made it.
	From      string
	Temporary bool
	// Checkout says that git is making anew a file that has just been removed, as it does to change branches.
	Checkout bool
	// Extends says that all of the earlier content is still in place.
	Extends bool
	// Unreadable says that the writer may not read the earlier content, and must not learn it by trial.
	Unreadable bool

	// notes hold what each guard has worked out so far.
	notes map[any]any
}

// arrivesFrom reports whether a rename brings content that a guard which skips these paths has not passed for this file.
func (a *Event) arrivesFrom(skipped paths) bool {
	return a.Write.From != "" && (a.Write.Temporary || a.Op == groups.Edit || skipped.has(a.Write.From))
}

func noteOf[T any](d *PendingWrite, owner any) *T {
	if d.notes == nil {
		d.notes = map[any]any{}
	}
	if d.notes[owner] == nil {
		d.notes[owner] = new(T)
	}
	return d.notes[owner].(*T)
}

// Needs is what guards must see of a file, beyond its being opened.
type Needs uint8

// The needs.
const (
	// Reads is every read that fills the kernel's cache, which must not outlast a handle.
	Reads Needs = 1 << iota
	// Writes is every write.
	Writes
	// Content says that what is written is judged, and not only its amount and place.
	Content
)
