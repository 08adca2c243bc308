// Package session starts, reloads and stops a session: one root, served through FUSE under one policy, with its log and its history.
//
// Run serves the root to a confined command, and Mount serves it at a mountpoint. Both take the same steps, which are in
// session_linux.go: newSession, register, serve and stop.
package session

import (
	"errors"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/clock"
	"github.com/sandboxfs/sandboxfs/internal/session/sandbox"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// ErrReported is a failure whose cause another process has already printed.
var ErrReported = errors.New("the mount failed")

// Options are the choices that Run and Mount share.
type Options struct {
	sandbox.PolicySpec
	// Log is the log's path. If it is "", the log goes in the session's directory.
	Log string
	// ID is the session's id. If it is "", a new one is made.
	ID string
	// Notify writes each refusal to the refused process's standard error.
	Notify bool
	// AuditOnly records what would be refused, and lets it through. It implies LogReads.
	AuditOnly bool
	// LogReads records allowed reads and listings too.
	LogReads bool
	// History keeps the earlier state of what is changed, for diff and undo.
	History bool
	// AskTimeout is how long an operation waits for a person who is watching. Zero means approval.MaxWait.
	AskTimeout time.Duration
	// Labels are KEY=VALUE pairs for every record.
	Labels []string
	// Quiet leaves out the notices and the summary. Only run has a flag for it.
	Quiet bool
	// Warn receives the messages for the operator. It must be set.
	Warn func(message string)
	// Clock times temp files, recently unlinked files, approvals and the guards' windows. If it is nil, the machine's clock does.
	// The log and the history always use the machine's clock.
	Clock clock.Clock
}

// RunOptions are the choices of Run.
type RunOptions struct {
	Options
	// Timeout, if not zero, is how long the command may run.
	Timeout time.Duration
	// Report, if not "", is the file that receives the run's summary as JSON.
	Report string
	// FailOnDeny turns a status of 0 into 1 if anything was refused or is held.
	FailOnDeny bool
	// Jail has the host paths that the flags name.
	Jail policy.Jail
	// Net, if not "", is NetHost or NetNone. It overrides the policy and the user's settings.
	Net string
	// OfferHeld, if not nil, is called at the very end if the session has left held changes, unless Quiet is set.
	OfferHeld func(session string)
	// Profile, if not "", names the agent's profile. Otherwise the command chooses it.
	Profile string
}

// The values of RunOptions.Net.
const (
	NetHost = "host"
	NetNone = "none"
)

// MountOptions are the choices of Mount.
type MountOptions struct {
	Options
	// Mountpoint is a directory, or /dev/fd/N for a device that a privileged helper has mounted.
	Mountpoint string
	// Listen, if not "", is the address at which to serve metrics.
	Listen string
	// AllowOther lets other users into the mount.
	AllowOther bool
	// Detach serves in the background.
	Detach bool
	// Mkdir makes the mountpoint if it is absent.
	Mkdir bool
	// Owner, if not nil, is shown as every file's owner.
	Owner    *vfs.Owner
	Rotation audit.Rotation
}
