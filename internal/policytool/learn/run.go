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

// Ground is what is known of the root apart from the log.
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
	// withheld has the reason for each path that is left out.
	withheld map[string]string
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

// NewRun starts with nothing done.
func NewRun(ground Ground) *Run {
	return &Run{
		ground: ground, root: &node{path: ".", folder: true}, pairs: map[pair]bool{},
		withheld: map[string]string{}, credentials: map[string]bool{}, overruled: map[string]bool{},
	}
}

// Add takes in one record.
func (r *Run) Add(record *audit.Record) {
	if record.Event != "" || record.Host != "" || record.Call != "" {
		return // it is no operation on the mount
	} else if record.Refused() {
		r.refused += max(record.Count, 1)
		return
	}
	from, to := string(record.Path), string(record.To)
	twoNames := record.Op == "rename" || record.Op == "link"
	if strings.HasPrefix(from, "../") { // a linked worktree's git directory, which follows the rules for .git
		r.noteGit(record)
	}
	if record.Irreversible || !inRoot(from) || twoNames && !inRoot(to) || r.withholds(record) {
		return
	}
	if record.Verdict != "allow" {
		r.overruled[from] = true
	}
	if strings.HasPrefix(from, ".git/") && strings.HasPrefix(string(record.Command), "git") {
		r.noteGit(record)
	}
	switch n := r.root.at(from); record.Op {
	case "rename":
		r.rename(n, r.root.at(to), record.Flags)
	case "link":
		r.hardLink(n, r.root.at(to))
	default:
		n.did(record)
	}
}

func inRoot(name string) bool { return filepath.IsLocal(name) && path.Clean(name) == name }

// did notes an operation on one name.
func (n *node) did(record *audit.Record) {
	n.folder = n.folder || record.Flags.Has(audit.Folder)
	switch record.Op {
	case "open":
		n.needs |= opened(record.Flags)
	case "create":
		n.made(record.Flags.Has(audit.Exclusive))
		n.needs |= write | opened(record.Flags)
	case "mkdir":
		n.made(true)
		n.needs, n.folder, n.whole = n.needs|createDir, true, madeFolder
	case "symlink", "mknod":
		n.made(true)
		n.needs |= link | write
	case "unlink", "rmdir":
		n.needs, n.gone, n.folder = n.needs|remove, true, n.folder || record.Op == "rmdir"
	case "readdir":
		n.listed, n.folder = true, true
	case "copy_file_range": // its source was opened to be read
	default:
		tool, _ := groups.Parse(record.Tool)
		if tool&write != 0 {
			tool = edit // of metadata, which on a new file counts as writing it
		}
		n.needs |= tool
	}
}

func opened(flags audit.Flags) (rights groups.Set) {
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
	from.needs, from.gone, from.became = from.needs|move, true, to.name
	switch {
	case flags.Has(audit.Saves):
		to.needs |= edit
	case flags.Has(audit.Replaces):
		to.needs |= move | remove
	default:
		to.made(false)
		to.needs |= move
	}
	if flags.Has(audit.Linked) {
		// Neither a symlink nor a file with another name may go where no file can be written.
		to.needs |= write
	}
	if flags.Has(audit.Folder) {
		from.folder, from.whole, to.folder, to.whole = true, movedFolder, true, movedFolder
	}
	r.pair(pair{from: from, to: to})
}

func (r *Run) hardLink(from, to *node) {
	to.made(true)
	to.needs |= link | write
	from.needs |= edit
	r.pair(pair{from, to, true})
}

func (r *Run) pair(p pair) { r.pairs[p], p.from.paired, p.to.paired = true, true, true }
