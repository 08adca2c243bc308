package gate

import (
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/enforce/approval"
	"github.com/sandboxfs/sandboxfs/internal/enforce/notify"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/history/timeline"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Options are a session's choices.
type Options struct {
	// Notify writes each refusal to the refused process's standard error.
	Notify bool
	// AuditOnly records what would be refused and lets it through, but for the
	// scope, locked files and hidden paths.
	AuditOnly bool
	// LogReads records allowed reads and listings too.
	LogReads bool
	// Keeper, if not nil, owns every new file, and ownership cannot be changed.
	// Otherwise a new file is its creator's.
	Keeper *vfs.Owner
	// ShownAs is whose every file seems to be under a Keeper.
	ShownAs vfs.Owner
	// Spool is a folder out of the sandbox's reach, for content that a guard may want back.
	Spool string
	// Approvals is where asks are put. It must be set.
	Approvals *approval.Queue
	// History, if not nil, keeps the earlier state of what is changed.
	History *history.Recorder
	// Timeline gets the checkpoints and the commits. It must be set if History is.
	Timeline *timeline.Writer
	// Changed, if not nil, hears of each path that was changed, and whether it existed before and does now.
	Changed func(path string, existed, exists bool)
	// Private, if not nil, names the paths that are served from private copies. See [Gate.Copies].
	Private *Private
	// Agent, if not nil, says that the command is a known agent.
	Agent *Agent
}

// Gate stands between a mount and its tree. It is safe for concurrent use.
type Gate struct {
	options    Options
	tree       *tree.Tree
	log        *audit.Log
	judges     atomic.Pointer[judges]
	processes  *notify.Processes
	notifier   *notify.Notifier
	self       vfs.Owner
	handles    handleTable
	recent     recent
	scratch    scratchTable
	mappable   mappable
	walIndexes walIndexes
	saves      saveTable
	formers    formerTable
	held       sync.Map // of *held, by the kernel's number for the request
	// names is shared by whatever changes a name or tells history of one, and held alone while a refused file is taken away.
	// The kernel does not know of that change, so its lock on the folder does not keep them apart.
	names   sync.RWMutex
	annexed *annexed // nil for the root's gate
	copies  *Gate    // nil without Options.Private
	// annex is the gate of a linked worktree's git directory, if one is served.
	annex atomic.Pointer[Gate]
	// descriptorLimit is the number from which descriptors are reserved.
	descriptorLimit int
	// called says that the hook has put a tool call to the gate.
	called atomic.Bool
}

// New puts pipeline in front of t, and records its answers in log.
func New(pipeline *guard.Pipeline, t *tree.Tree, log *audit.Log, options Options) *Gate {
	g := &Gate{
		options: options, tree: t, log: log,
		processes: notify.NewProcesses(), notifier: notify.NewNotifier(),
		self: vfs.Owner{UID: uint32(os.Geteuid()), GID: uint32(os.Getegid())},
	}
	g.descriptorLimit = descriptorLimit()
	if options.Private != nil {
		g.copies = g.newCopiesGate(pipeline)
	}
	g.Use(pipeline)
	return g
}

// Close releases what the gate holds. The tree and the log stay open.
func (g *Gate) Close() {
	if g.copies != nil {
		g.copies.Close()
	}
	g.scratch.close()
	g.formers.close()
	g.notifier.Close()
	g.processes.Close()
}

// request is an operation as the log names it.
type request struct {
	caller vfs.Caller
	op     string
	// from and to are set for a rename or a link, and stand in its record
	// whichever of them the ruling is about.
	from, to string
	flags    audit.Flags
	moves    []move // of a rename or a link
	// unrecorded marks a change that an earlier record covers.
	unrecorded bool
	// approved, if not nil, is given the askers of an ask that a person has said yes to.
	approved *[]string
}

// admit rules on an operation and records the answer. It returns nil only if
// the operation may go ahead, and a change only once its record is in the log.
func (g *Gate) admit(req request, rule func(*Judge) ruling) error {
	return g.settle(req, rule(g.judge()), rule)
}

// settle is admit for a caller that already has r, the whole policy's ruling.
func (g *Gate) settle(req request, r ruling, rule func(*Judge) ruling) error {
	if r = g.reviewed(&req, r); r.Allowed() {
		if r.evidence == nil && (req.unrecorded || !r.Op.Changes() && !g.options.LogReads) {
			return nil
		}
		return g.recordOrRefuse(req, r, nil)
	}
	if r.Verdict == policy.Ask && !g.options.AuditOnly {
		return g.ask(req, r)
	} else if !g.options.AuditOnly {
		return g.refuse(req, r)
	}
	if essential := rule(g.enforced()); !essential.Allowed() {
		return g.refuse(req, essential)
	}
	return g.recordOrRefuse(req, g.judge().explained(r), new(false))
}

// admitOne is admit for an operation that is a single check.
func (g *Gate) admitOne(c vfs.Caller, name, path string, op groups.Op, isDir bool) error {
	return g.admit(request{caller: c, op: name, flags: audit.Folder.If(isDir)}, func(j *Judge) ruling { return j.check(path, op, isDir) })
}

func (g *Gate) recordOrRefuse(req request, r ruling, enforced *bool) error {
	process := g.processes.Identify(req.caller.TID)
	record := g.fromRoot(recordOf(req, &r, process))
	record.Enforced = enforced
	if r.Allowed() && r.Op.Changes() && g.servesCopies() {
		record.Reason = changesPrivateCopy
	}
	if g.options.AuditOnly {
		// A policy is learned from these records, so they say all that was done, whatever the ruling is about.
		if record.Flags = req.flags; req.from != "" {
			record.Path, record.To = quote.Text(req.from), quote.Text(req.to)
		}
	}
	err := g.log.Append(&record)
	if err == nil {
		return nil
	}
	record.Reason = quote.Text("it cannot be recorded, because the log cannot be written: " + err.Error())
	record.Alternative = ""
	g.tell(process, &record)
	return syscall.EACCES
}

// refuse records a refusal, tells its process why, and gives the caller's error.
func (g *Gate) refuse(req request, r ruling) error {
	process := g.processes.Identify(req.caller.TID)
	if g.isProbe(req.caller, process, &r) {
		return r.refusalErrno()
	}
	r = g.judge().explained(r)
	record := g.fromRoot(recordOf(req, &r, process))
	_ = g.log.Append(&record) // the answer is no either way
	if !r.Hidden {
		g.tell(process, &record)
	}
	g.log.Pace()
	return r.refusalErrno()
}

func (r *ruling) refusalErrno() error {
	switch {
	case r.errno != 0:
		return r.errno
	case r.Hidden:
		return syscall.ENOENT
	}
	return syscall.EACCES
}

func (g *Gate) tell(process notify.Process, record *audit.Record) {
	g.remember(*record)
	if g.options.Notify {
		g.notifier.Tell(process, record.Line())
	}
}

func recordOf(req request, r *ruling, process notify.Process) audit.Record {
	record := r.record(req.op)
	record.PID, record.Command = process.PID, quote.Text(process.Command)
	// A refusal is about the name that was refused, which may be the destination.
	if r.Allowed() && req.from != "" || r.Path == req.from {
		record.Path, record.To = quote.Text(req.from), quote.Text(req.to)
	}
	return record
}

// RefuseOwn refuses a change to one of the files that the sandbox serves itself.
func (g *Gate) RefuseOwn(c vfs.Caller, name, path string, op groups.Op) error {
	return g.Refuse(c, name, path, op, syscall.EACCES, "it is the sandbox's own, and cannot be changed")
}

// Refuse records and explains a refusal that no policy can lift, and gives errno.
func (g *Gate) Refuse(c vfs.Caller, name, path string, op groups.Op, errno syscall.Errno, reason string) error {
	r := never(path, op, reason)
	r.errno = errno
	return g.refuse(request{caller: c, op: name}, r)
}

// RefuseIfDenied refuses an operation ahead of time if the policy denies each of ops on path.
// Nil allows nothing: the operation itself is still to be judged.
func (g *Gate) RefuseIfDenied(c vfs.Caller, name, path string, ops ...groups.Op) error {
	var r ruling
	for _, op := range ops {
		r = g.enforced().check(path, op, op == groups.Mkdir)
		if r.Verdict != policy.Deny {
			return nil
		}
	}
	return g.refuse(request{caller: c, op: name}, r)
}

// InForce gives the rules that may be spoken of inside, and the verdicts where none applies.
func (g *Gate) InForce() (rules []RuleSummary, read, write policy.Verdict) {
	const unnamed = "\x00" // no pattern spells out a name with a zero byte
	j := g.judge()
	return j.rulesBeneath(".", false), j.verdict(unnamed, groups.Read, false), j.verdict(unnamed, groups.Create, false)
}

// Guards says what the guards that look past the path do, but for advisory ones.
func (g *Gate) Guards() (summaries []string) {
	for _, s := range g.judge().pipeline.Summaries() {
		if s.Text != "" && s.Severity == "" {
			summaries = append(summaries, s.Text)
		}
	}
	return summaries
}

func (g *Gate) changed(path string, existed, exists bool) {
	if g.options.Changed != nil {
		g.options.Changed(path, existed, exists)
	}
}

// ownerFor is whom a new file must be given to, or nil if it is rightly the server's.
func (g *Gate) ownerFor(c vfs.Caller) *vfs.Owner {
	owner := c.Owner
	if g.options.Keeper != nil {
		owner = *g.options.Keeper
	}
	if owner == g.self || g.self.UID != 0 {
		return nil
	}
	return new(owner)
}

var writer = tree.NewWriter()
