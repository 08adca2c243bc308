package guard

import (
	"io"
	"iter"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Event is an operation that is about to happen. Unlike that of a check, its verdict may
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
	// Alias is set for a rename. It describes how the file can be written under another name, or returns "". It may block.
	Alias func() string
	// Exchanged says that a move is half of a swap of two names.
	Exchanged bool
	// Offset and Bytes are the range of a Transfer.
	Offset, Bytes int64
	// File gives the content as it is, or for a write or a save as it would then be. It is nil
	// unless the path is a regular file, and its result is valid until the event has been reviewed.
	File func() (*io.SectionReader, error)
	// Write is set for a write or a save.
	Write *PendingWrite
}

// Reviewed reports whether an operation ever becomes an Event. Lookups and listings are not, as the kernel caches them.
func Reviewed(op groups.Op) bool {
	return op != groups.Stat && op != groups.List && op != groups.Inspect
}

// Stage is the point in an operation at which an event occurs.
type Stage uint8

// The stages.
const (
	// Start is an open, or any operation that completes in one step.
	Start Stage = iota
	// Transfer is a read or a write through a handle.
	Transfer
	// Save is a file's new content as a whole: at its last close, or as it arrives by a rename.
	Save
)

// PendingWrite describes a file whose content is being replaced. It is not safe for concurrent use.
type PendingWrite struct {
	// Earlier gives the content that is being replaced, and is nil for a new file.
	Earlier func() (*io.SectionReader, error)
	// Siblings are other files, by path, whose content is not new here, such as the file that a temporary file will replace.
	Siblings iter.Seq2[string, *io.SectionReader]
	// From is the old path of a file that arrives by a rename. Temporary means that the renaming process has just created it.
	From      string
	Temporary bool
	// Checkout says that git is recreating a file that has just been removed, as it does to change branches.
	Checkout bool
	// Extends says that all of the earlier content is still in place.
	Extends bool
	// Unreadable says that the writer may not read the earlier content, and must not learn it by trial.
	Unreadable bool

	// scratch holds each guard's intermediate results for this write.
	scratch map[any]any
}

// arrivesFrom reports whether a rename brings content that a guard has yet to judge for this file.
// That is so if the source is a temporary file, replaces an existing file, or lies in a path that the guard skips.
func (a *Event) arrivesFrom(skipped paths) bool {
	return a.Write.From != "" && (a.Write.Temporary || a.Op == groups.Edit || skipped.has(a.Write.From))
}

// scratchOf returns owner's intermediate results for a write, which it creates on first use.
func scratchOf[T any](d *PendingWrite, owner any) *T {
	if d.scratch == nil {
		d.scratch = map[any]any{}
	}
	if d.scratch[owner] == nil {
		d.scratch[owner] = new(T)
	}
	return d.scratch[owner].(*T)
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
