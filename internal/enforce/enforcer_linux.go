package enforce

import (
	"os"
	"sync"
	"sync/atomic"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/base/clock"
	"github.com/sandboxfs/sandboxfs/internal/enforce/approval"
	"github.com/sandboxfs/sandboxfs/internal/enforce/notify"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/history/generated"
	"github.com/sandboxfs/sandboxfs/internal/history/timeline"
	"github.com/sandboxfs/sandboxfs/internal/staging"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Options are a session's choices. Approvals and Clock must be set.
type Options struct {
	// Notify writes each refusal to the refused process's standard error.
	Notify bool
	// AuditOnly records what would be refused and lets it through. The scope, locked files and hidden paths still hold.
	AuditOnly bool
	// LogReads records allowed reads and listings too, and each change in a generated folder.
	LogReads bool
	// ForceOwner, if not nil, owns every new file, and ownership cannot be changed. Otherwise a new file is its creator's.
	ForceOwner *vfs.Owner
	// ShownAs is the owner that every file seems to have under ForceOwner.
	ShownAs vfs.Owner
	// SpoolDir is a directory out of the sandbox's reach, for content that a rollback may need, and for files that nobody approved.
	SpoolDir string
	// Approvals is where asks are put to a person.
	Approvals *approval.Queue
	// Clock times temp files and recently unlinked files.
	Clock clock.Clock
	// History, if not nil, keeps the earlier state of what is changed.
	History *history.Recorder
	// Generated, if not nil, knows the folders that tools can make again.
	Generated *generated.Folders
	// Timeline gets the checkpoints and the commits. It must be set if History is.
	Timeline *timeline.Writer
	// Changed, if not nil, hears of each path that was changed, and whether it existed before and does now.
	Changed func(path string, existed, exists bool)
	// Copies, if not nil, are served in place of some of the tree's paths. See [Enforcer.ForCopies].
	Copies authz.Copies
	// Agent, if not nil, says that the command is a known agent.
	Agent *Agent
}

// Enforcer holds the operations on one tree to a policy. It is safe for concurrent use.
type Enforcer struct {
	*session
	options     Options
	tree        *tree.Tree
	writer      tree.Writer
	authorizers atomic.Pointer[authorizers]
	role        role
	// prefix is the tree's path relative to the session's root.
	prefix   string
	requests *requestTable
	// copies is the enforcer of Options.Copies, or nil. For that one, original is the enforcer of the tree that they stand for.
	copies, original *Enforcer

	// names is read-locked for create, link, rename and unlink, and write-locked for a rollback or a checkpoint.
	// The kernel does not know of those two, so its lock on the directory does not keep them out.
	names sync.RWMutex

	tempFiles   *staging.TempFiles
	unlinked    *staging.RecentlyUnlinked
	txns        staging.WriteTxns
	passthrough passthroughFiles
	made        madeFiles
	distrusted  distrustedDirs
	provisional provisionalFiles
	hosts       approvedHosts
}

// role says which of a session's trees an Enforcer serves.
type role uint8

const (
	rootTree role = iota
	privateCopies
	secondaryMount
)

// session is what the enforcers of all a session's trees share.
type session struct {
	root       *Enforcer
	secondary  atomic.Pointer[Enforcer]
	log        *audit.Log
	processes  *notify.Processes
	notifier   *notify.Notifier
	denials    recentDenials
	unapproved unapprovedFiles
	server     vfs.Owner
	// hasSeenCall says that the hook has reported a tool call.
	hasSeenCall atomic.Bool
	// checkpoint is the number of the latest checkpoint, and hasNewHolds says that a private copy has changed since.
	checkpoint  atomic.Int64
	hasNewHolds atomic.Bool
	// unreadableSearches counts the searches that have looked into a file which may not be read.
	unreadableSearches atomic.Int32
}

// New enforces pipeline on a session's root, and records its decisions in log.
func New(pipeline *guard.Pipeline, root *tree.Tree, log *audit.Log, options Options) *Enforcer {
	s := &session{
		log:       log,
		processes: notify.NewProcesses(),
		notifier:  notify.NewNotifier(),
		server:    vfs.Owner{UID: uint32(os.Geteuid()), GID: uint32(os.Getegid())},
	}
	s.root = s.newEnforcer(rootTree, root, options)
	s.root.addCopiesEnforcer()
	s.root.SetPolicy(pipeline)
	return s.root
}

func (s *session) newEnforcer(r role, t *tree.Tree, options Options) *Enforcer {
	return &Enforcer{
		session:   s,
		options:   options,
		tree:      t,
		writer:    tree.NewWriter(),
		role:      r,
		requests:  &requestTable{},
		tempFiles: staging.NewTempFiles(options.Clock),
		unlinked:  staging.NewRecentlyUnlinked(options.Clock),
	}
}

// SetPolicy puts a pipeline in force. No operation by path may be under way.
func (e *Enforcer) SetPolicy(pipeline *guard.Pipeline) {
	if pipeline.HasNoDelete() {
		e.options.Generated.ReadIndex()
	}
	e.authorizers.Store(e.newAuthorizers(pipeline))
	if e.copies != nil {
		e.copies.SetPolicy(pipeline)
	}
	if _, hash := pipeline.Sources(); hash != "" && e.role == rootTree {
		e.options.Approvals.Use(hash)
	}
}

// Tree gives the tree, for looking only.
func (e *Enforcer) Tree() *tree.Tree { return e.tree }

// Close releases what the enforcer holds. The tree and the log stay open.
func (e *Enforcer) Close() {
	e.tempFiles.Close()
	e.unlinked.Close()
	if e.copies != nil {
		e.copies.Close()
	}
	if e.role != rootTree {
		return
	}
	e.notifier.Close()
	e.processes.Close()
}

// SeemsToOwnAll reports whether every file is shown as the caller's own.
func (e *Enforcer) SeemsToOwnAll(c vfs.Caller) bool {
	return e.options.ForceOwner != nil && c.UID == e.options.ShownAs.UID
}

// ownerFor is whom a new file must be given to, or nil if it can stay the server's.
func (e *Enforcer) ownerFor(c vfs.Caller) *vfs.Owner {
	owner := c.Owner
	if e.options.ForceOwner != nil {
		owner = *e.options.ForceOwner
	}
	if owner == e.server || e.server.UID != 0 {
		return nil
	}
	return new(owner)
}

// presence says whether a path exists.
type presence bool

const (
	absent  presence = false
	present presence = true
)

func (e *Enforcer) noteChange(path string, before, after presence) {
	if e.options.Changed != nil {
		e.options.Changed(path, bool(before), bool(after))
	}
}
