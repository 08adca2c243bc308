package learn

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Ground supplies the facts about the root that the log does not have.
type Ground struct {
	// Preset decides as the default preset does, which the learned policy extends.
	Preset func(policy.Check) policy.Decision
	// Entries lists a folder as it is now, with an error if it cannot.
	Entries func(dir string, yield func(vfs.Entry) bool) error
	// Tracked lists the files that git tracks.
	Tracked func() ([]string, error)
}

// Run is what one session did. It holds each path once, however often it was used.
type Run struct {
	ground Ground
	root   *node
	pairs  map[pair]bool
	// excluded has the reason for each path that is left out.
	excluded map[string]string
	// credentials are the patterns that the session's own policy added to the preset's.
	credentials map[string]bool
	// overruled has the paths on which the session's rules would have refused something.
	overruled map[string]bool
	// refused counts what even an audit-only session stopped.
	refused int
	// What git did in the root's own repository.
	gitRead, gitChanged bool
}

// pair is the two names of a rename, or of a hard link.
type pair struct {
	from, to *node
	hardLink bool
}

// NewRun returns a Run with no records.
func NewRun(ground Ground) *Run {
	return &Run{
		ground: ground, root: &node{path: ".", folder: true}, pairs: map[pair]bool{},
		excluded: map[string]string{}, credentials: map[string]bool{}, overruled: map[string]bool{},
	}
}

// Add takes in one record.
func (r *Run) Add(record *audit.Record) {
	if record.Event != "" || record.Host != "" || record.Call != "" || record.Op == audit.OpHold {
		return // the record is not of an operation on the mount
	}
	if record.Refused() {
		r.refused += max(record.Count, 1)
		return
	}
	from := string(record.Path)
	to := string(record.To)
	twoNames := record.Op == audit.OpRename || record.Op == audit.OpLink
	if strings.HasPrefix(from, "../") { // a linked worktree's git directory, which follows the rules for .git
		r.noteGit(record)
	}
	if record.Irreversible || !inRoot(from) || twoNames && !inRoot(to) || r.exclude(record) {
		return
	}
	if record.Verdict != audit.Allow {
		r.overruled[from] = true
	}
	if strings.HasPrefix(from, ".git/") && strings.HasPrefix(string(record.Command), "git") {
		r.noteGit(record)
	}
	switch n := r.root.at(from); record.Op {
	case audit.OpRename:
		r.rename(n, r.root.at(to), record.Flags)
	case audit.OpLink:
		r.hardLink(n, r.root.at(to))
	default:
		n.addOperation(record)
	}
}

func inRoot(name string) bool { return filepath.IsLocal(name) && path.Clean(name) == name }

// addOperation records an operation on a single path.
func (n *node) addOperation(record *audit.Record) {
	n.folder = n.folder || record.Flags.Has(audit.Folder)
	switch record.Op {
	case audit.OpOpen:
		n.needs |= rightsForOpen(record.Flags)
	case audit.OpCreate:
		if record.Flags.Has(audit.Exclusive) {
			n.madeExclusively()
		} else {
			n.made()
		}
		n.needs |= write | rightsForOpen(record.Flags)
	case audit.OpMkdir:
		n.madeExclusively()
		n.needs |= createDir
		n.folder = true
		n.whole = madeFolder
	case audit.OpSymlink, audit.OpMknod:
		n.madeExclusively()
		n.needs |= link | write
	case audit.OpUnlink, audit.OpRmdir:
		n.needs |= remove
		n.gone = true
		n.folder = n.folder || record.Op == audit.OpRmdir
	case audit.OpReadDir:
		n.listed = true
		n.folder = true
	case audit.OpCopyFileRange: // the open of its source has already added the read right
	default:
		tool, _ := groups.Parse(record.Tool)
		if tool&write != 0 {
			tool = edit // a change of metadata, which the log calls a write on a new file
		}
		n.needs |= tool
	}
}

func rightsForOpen(flags audit.Flags) (rights groups.Set) {
	for flag, right := range map[audit.Flags]groups.Set{audit.Reads: read, audit.Edits: edit, audit.Appends: appendTo} {
		if flags.Has(flag) {
			rights |= right
		}
	}
	return rights
}

func (r *Run) rename(from, to *node, flags audit.Flags) {
	r.moved(from, to, flags)
	if flags.Has(audit.Exchanges) {
		r.moved(to, from, flags)
		from.gone = false
	}
	to.gone = false
}

func (r *Run) moved(from, to *node, flags audit.Flags) {
	from.needs |= move
	from.gone = true
	from.renamedTo = to.name
	switch {
	case flags.Has(audit.Saves):
		to.needs |= edit
	case flags.Has(audit.Replaces):
		to.needs |= move | remove
	default:
		to.made()
		to.needs |= move
	}
	if flags.Has(audit.Linked) {
		// Neither a symlink nor a file with another name may go where no file can be written.
		to.needs |= write
	}
	if flags.Has(audit.Folder) {
		from.folder = true
		from.whole = movedFolder
		to.folder = true
		to.whole = movedFolder
	}
	r.addPair(pair{from: from, to: to})
}

func (r *Run) hardLink(from, to *node) {
	to.madeExclusively()
	to.needs |= link | write
	from.needs |= edit
	r.addPair(pair{from: from, to: to, hardLink: true})
}

func (r *Run) addPair(p pair) {
	r.pairs[p] = true
	p.from.paired = true
	p.to.paired = true
}
