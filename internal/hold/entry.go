package hold

import (
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Unseen is the Base of a path at which the host has a file that the sandbox may not read.
const Unseen = "unseen"

// Entry says that a path is served from the store. It is a held change only while its version differs from Base.
type Entry struct {
	Path quote.Text `json:"path"`
	// Base is the digest of what the sandbox saw before it changed the path. If the host has something else, the two are in conflict.
	Base string `json:"base,omitempty"`
	// Config is set for a git config file, whose changes are merged key by key. It is the text that Base is the digest of.
	Config *quote.Text `json:"config,omitempty"`
	// Masked is set if the sandbox was shown stand-ins in place of the host's file. Base is then the digest of what it was shown.
	Masked *Masked `json:"masked,omitempty"`
	// Dir is set if the path is a directory.
	Dir *Dir `json:"dir,omitempty"`
	// Size is that of the copy when it was last closed.
	Size int64 `json:"size,omitempty"`
	// Reason says why the change is held.
	Reason quote.Text `json:"reason,omitempty"`
	// Session made the change. RestoredBy is the session of an undo that has brought it back since.
	Session    string `json:"session,omitempty"`
	RestoredBy string `json:"restored_by,omitempty"`
	// IsByGit says that git made the change.
	IsByGit bool `json:"by_git,omitempty"`
	// IsObeyed says that the path is held for its own sake, and not only because a rule kept git from changing it.
	IsObeyed bool `json:"obeyed,omitempty"`
	// IsStaged says that git's index had the change when a session last ended.
	IsStaged bool `json:"staged,omitempty"`
	// Shown is the digest of the version that a person was last shown, if any.
	Shown *string `json:"shown,omitempty"`
}

// IsBy reports whether a session made the change, or brought it back.
func (e *Entry) IsBy(session string) bool { return e.Session == session || e.RestoredBy == session }

// Masked describes the file of stand-ins that an entry started from.
type Masked struct {
	Text quote.Text `json:"text"`
	// Host is the digest of the host's file, from which Text was made.
	Host string `json:"host"`
	// Name is the path that tells the file's format: its own, or that of a symlink to it.
	Name quote.Text `json:"name"`
}

// Dir describes a directory in the store.
type Dir struct {
	Mode  uint32    `json:"mode"`
	Owner vfs.Owner `json:"owner"`
}

// State is all that the store has for a path. The zero State is no entry.
type State struct {
	Entry   *Entry    `json:"entry,omitempty"`
	Version Version   `json:"version,omitzero"`
	Owner   vfs.Owner `json:"owner,omitzero"`
}
