package overlay

// A file that git tracks is no secret from the sandbox, whatever it is called, since git show would give it. But the host's file may have
// uncommitted edits. So such a file is always served from a copy, which starts with what git has stored.

import (
	"path"
	"strings"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/hold"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

const trackedCredential = "the host's file is not the one that git has, and may hold credentials"

// trackedVersion gives what git has stored for a credential file that the host has, with the mode of the host's.
func (o *FS) trackedVersion(file string) (v hold.Version, attr vfs.Attr, isTracked bool) {
	attr, err := o.host.Stat(file)
	if err != nil || !attr.IsRegular() || !o.isCredential(file) {
		return v, attr, false
	}
	if d := o.binding().Pipeline.Decide(policy.Check{Path: file, Op: groups.Read, IsPublic: true}); d.Verdict == policy.Deny {
		return v, attr, false // git would take a copy that it cannot read for a changed file
	}
	content, isTracked := o.finder.Tracked(file)
	return hold.Version{Kind: syscall.S_IFREG, Mode: attr.Mode & 0o777, Data: content}, attr, isTracked
}

// copyFromGit gives a tracked credential file its copy.
func (o *FS) copyFromGit(file string) {
	v, attr, isTracked := o.trackedVersion(file)
	if isTracked && o.store.Len() < hold.MaxEntries {
		// Without a copy the file stays unreadable.
		_ = o.store.Put(hold.Entry{Path: quote.Text(file), Base: v.Digest(), Reason: trackedCredential}, v, &attr)
	}
}

// isTrackedAndAbsent reports whether git tracks a credential file that the host lacks, and that may therefore be created.
func (o *FS) isTrackedAndAbsent(file string) bool {
	_, err := o.host.Stat(file)
	return err != nil && o.isCredential(file) && o.finder.IsPublic(file)
}

// mayCreateCredential reports whether a tracked credential file may appear on the host. That holds for a project's .env files
// and for its tests' keys. It does not for a tool's own file, such as .netrc or one in .ssh, which the host's tool would obey.
func (o *FS) mayCreateCredential(file string) bool {
	name := path.Base(file)
	fromProject := strings.HasPrefix(name, ".env") || strings.HasPrefix(name, "id_")
	return fromProject && o.binding().Allows(path.Dir(file), groups.Mkdir, true)
}
