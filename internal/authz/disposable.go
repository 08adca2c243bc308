package authz

import (
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Disposables knows what may be removed although the no-delete preset is in force.
type Disposables struct {
	// IsMade reports whether the session has made what is at a path. It may be nil.
	IsMade func(path string) bool
	// InGenerated reports whether a path lies in a folder that a tool can make again. It may be nil.
	// It must not become true of an old file through the rename of a folder above it.
	InGenerated func(path string) bool
}

func (d Disposables) isGenerated(path string, isDir bool) bool {
	if isDir {
		path = vfs.Join(path, vfs.UnmatchedName)
	}
	return d.InGenerated != nil && d.InGenerated(path)
}

func (d Disposables) has(c policy.Check) bool {
	made := c.Path
	// The new commits of an old repository are part of its history.
	if end := strings.Index("/"+made, "/.git/"); end >= 0 {
		made = made[:end+len(".git")]
	}
	return d.IsMade != nil && d.IsMade(made) || d.isGenerated(c.Path, c.Dir)
}

// checkDisposal decides a move into a generated folder as a delete, since anything can be removed there.
// A folder that the session has made may hold older files. It can go there, because InGenerated is false beneath a folder that has moved.
func (a *Authorizer) checkDisposal(m Move) Decision {
	isDir := m.File.IsDir()
	if !a.Pipeline.HasNoDelete() || !a.Disposables.isGenerated(m.To, isDir) || a.Disposables.isGenerated(m.From, isDir) {
		return Allow(m.From, groups.Move)
	}
	d := a.Check(m.From, groups.Delete, isDir)
	if d.Verdict == policy.Deny {
		d = d.Deny("it could be removed from the generated folder that it would go to")
	}
	return d.withCheck(m.From, groups.Move)
}
