package history

import (
	"cmp"
	"io"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// Difference is how one path differs from what it was before the session. Its JSON is a contract.
type Difference struct {
	Path quote.Text `json:"path"`
	// Status is added, deleted, modified, renamed, or metadata if the content is the same.
	Status string `json:"status"`
	// From is the path that a renamed file had.
	From quote.Text `json:"from,omitempty"`
	Old  *Version   `json:"old,omitempty"`
	New  *Version   `json:"new,omitempty"`
	// SameContent says that at most the name and the metadata differ.
	SameContent bool `json:"-"`
	// Attributes says that the owner, an ACL or an extended attribute differs.
	Attributes bool `json:"attributes_changed,omitempty"`
	// NotKept is the reason why the earlier content is not available.
	NotKept quote.Text `json:"not_kept,omitempty"`
	// NotSeen is the reason why the path cannot be examined now. Status is then only a guess.
	NotSeen quote.Text `json:"not_seen,omitempty"`
	// ChangedSince says that someone else has changed the path since the session did.
	ChangedSince bool `json:"changed_since,omitempty"`
	// Held says why a change waits for a person. Old is then the host's version, and New the sandbox's.
	Held quote.Text `json:"held,omitempty"`
}

// IsLost reports whether undo cannot, or may not be able to, reverse the change.
func (d *Difference) IsLost() bool { return d.NotKept != "" || d.NotSeen != "" }

// IsFolder reports whether the path is a folder, or was one and is gone.
func (d *Difference) IsFolder() bool {
	version := cmp.Or(d.New, d.Old)
	return version != nil && version.Type == TypeFolder
}

// Version describes a file before or after the session.
type Version struct {
	// Type is one of the Type constants, and Mode is the permission bits in octal.
	Type   string     `json:"type"`
	Mode   string     `json:"mode"`
	Size   int64      `json:"size_bytes"`
	Target quote.Text `json:"target,omitempty"`

	Executable bool `json:"-"`
	// Open gives a file's content.
	Open func() (io.ReadCloser, error) `json:"-"`
}

// The types of a Version.
const (
	TypeFile    = "file"
	TypeFolder  = "folder"
	TypeSymlink = "symlink"
	TypeOther   = "other"
)

// The statuses of a Difference.
const (
	Added    = "added"
	Deleted  = "deleted"
	Modified = "modified"
	Renamed  = "renamed"
	Metadata = "metadata"
)

// Step is what undo does with one path.
type Step struct {
	Path  string
	IsDir bool
	// Action is Restore or Remove, or "" if the path is left alone, for Reason.
	Action, Reason string
	// Note gives details of a step that covers a whole folder.
	Note string
	// IsHeld says that the step is about a held change, and not about the host's file.
	IsHeld bool
	// IgnoredIn is the highest folder that git ignores, and that is or holds the path. Only a review sets it.
	IgnoredIn string
	// Failed is set if undo tried to change the path and could not.
	Failed bool
}

// The actions of a Step.
const (
	Restore = "restore"
	Remove  = "remove"
)
