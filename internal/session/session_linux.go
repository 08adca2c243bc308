package session

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/sandboxfs/sandboxfs/fusefs"
	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/clock"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/egress/vault"
	"github.com/sandboxfs/sandboxfs/internal/enforce"
	"github.com/sandboxfs/sandboxfs/internal/enforce/approval"
	"github.com/sandboxfs/sandboxfs/internal/fsops/controlfs"
	"github.com/sandboxfs/sandboxfs/internal/hold"
	"github.com/sandboxfs/sandboxfs/internal/home"
	"github.com/sandboxfs/sandboxfs/internal/home/profile"
	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
	"github.com/sandboxfs/sandboxfs/internal/jail"
	"github.com/sandboxfs/sandboxfs/internal/policytool/lint"
	"github.com/sandboxfs/sandboxfs/internal/replay"
	"github.com/sandboxfs/sandboxfs/internal/session/control"
	"github.com/sandboxfs/sandboxfs/internal/session/sandbox"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// session is a sandbox that is being served.
type session struct {
	// Sandbox has the policy and the pipeline that the session started with. After a reload, inForce and the enforcer have the current ones.
	*sandbox.Sandbox
	options Options
	vault   *vault.Vault
	// logOptions may be changed until register, and enforceOptions until serve.
	logOptions     audit.Options
	enforceOptions enforce.Options

	// These fields are set by register.
	live *sessionstore.Live
	dir  string // the session's own directory, in the state directory
	log  *audit.Log
	// operatorUmask is the umask that the process started with. While it serves, it takes the umask of each caller who creates a file.
	operatorUmask int

	// These fields are set by serve.
	held        *heldChanges
	undoLog     *hold.UndoLog
	enforcer    *enforce.Enforcer
	backend     *controlfs.Backend
	server      *fusefs.Server
	stopControl func()
	stopPruning func()
	stopOnce    sync.Once

	// These fields are set only by Run, before serve.
	profile     *profile.Profile // nil unless the command is a known agent
	home        *home.Store
	confinement *query.Confinement
	// gitDir is a linked worktree's git directory, if that is served too, and writable are the paths outside the root that the command can change.
	gitDir   string
	writable []string
	// agentStarted is called when an agent's model is about to use its first tool.
	agentStarted func()
	// replayHelper raises inotify events for the host's changes.
	replayHelper *replay.Client
	// network is the command's. A reload cannot change it.
	network jail.NetworkMode

	// reloadMu lets one reload run at a time, and guards the fields below.
	reloadMu sync.Mutex
	inForce  sandbox.Compiled
	git      *gitMount
}

// newSession checks the options and loads the policy. It changes nothing.
// outputs are the files that the session will write besides its log. agent is nil unless the command is a known agent.
func newSession(options Options, outputs []string, agent *profile.Profile) (*session, error) {
	labels, err := audit.ParseLabels(options.Labels)
	if err != nil {
		return nil, err
	}
	if options.Log != "" && options.Log != audit.StandardOutput {
		options.Log, err = filepath.Abs(options.Log)
		if err != nil {
			return nil, err
		}
		outputs = append(outputs, options.Log)
	}
	options.Clock = clock.OrSystem(options.Clock)
	opened, err := sandbox.Open(options.PolicySpec, sandbox.Options{
		Warn:          options.Warn,
		Hidden:        outputs,
		HoldsDefaults: agent != nil,
		Clock:         options.Clock,
	})
	if err != nil {
		return nil, err
	}
	for _, output := range outputs {
		if err := checkNoSymlinkInRoot(opened.Root, output); err != nil {
			opened.Close()
			return nil, err
		}
	}
	if !options.Quiet {
		warnOfNearMisses(opened, options.Warn)
	}
	return &session{
		Sandbox:    opened,
		inForce:    opened.Compiled,
		options:    options,
		vault:      vault.New(opened.Bindings),
		profile:    agent,
		logOptions: audit.Options{Labels: labels},
		enforceOptions: enforce.Options{
			Clock:     options.Clock,
			Notify:    options.Notify,
			AuditOnly: options.AuditOnly,
			LogReads:  options.LogReads || options.AuditOnly,
		},
	}, nil
}

// checkNoSymlinkInRoot refuses an output whose path goes through a symlink in the root.
// An agent in an earlier session could have made that symlink, to have one of the operator's files overwritten.
func checkNoSymlinkInRoot(root, output string) error {
	for path := output; path != filepath.Dir(path); path = filepath.Dir(path) {
		if isSymlink(path) && contains(root, hostpath.Canonical(filepath.Dir(path))) {
			return fmt.Errorf("%s is a symlink in the root, where an agent may have put it; to write %s, name the real file",
				quote.Single(path), quote.Single(output))
		}
	}
	return nil
}

// register adds the session to the state directory, and opens its log, its approval queue and its history. mountpoint is "" under run.
func (s *session) register(mountpoint string) error {
	stateDir, err := sessionstore.Dir()
	if err != nil {
		return err
	}
	entry := sessionstore.Session{
		ID:         s.options.ID,
		Root:       quote.Text(s.Root),
		Mountpoint: quote.Text(mountpoint),
		Log:        quote.Text(s.options.Log),
		Policy:     s.Hash,
		PolicyName: s.policyName(),
		AuditOnly:  s.options.AuditOnly,
	}
	if !s.options.History {
		entry.History = sessionstore.HistoryOff
	}
	s.live, err = sessionstore.Begin(stateDir, entry)
	if err != nil {
		return err
	}
	s.dir = sessionstore.Folder(stateDir, s.live.ID)
	s.enforceOptions.SpoolDir = s.dir
	s.GuardState.SessionID = s.live.ID

	logPath := string(s.live.Log)
	if isOnSameDevice(logPath, stateDir) {
		s.logOptions.WithRoom = withReserve(stateDir)
	}
	s.log, err = audit.Open(logPath, s.live.ID, s.Hash, s.logOptions)
	if err != nil {
		return err
	}
	askTimeout := cmp.Or(s.options.AskTimeout, approval.MaxWait)
	s.enforceOptions.Approvals = approval.NewWithClock(askTimeout, s.log.Append, s.options.Clock)
	s.operatorUmask = syscall.Umask(0o077)
	return s.openHistory(stateDir)
}

// policyName returns the project's policy and the flag's, as status shows them.
func (s *session) policyName() quote.Text {
	name := cmp.Or(s.FlagFile(), s.options.Policy)
	switch {
	case !s.Policies[0].FromProject:
		return quote.Text(cmp.Or(name, "default"))
	case name == "":
		return "default + " + policy.RootFile
	}
	return quote.Text(policy.RootFile + " + " + name)
}

// warnOfNearMisses names the first few ways in which the policies do not do what their authors probably meant.
func warnOfNearMisses(s *sandbox.Sandbox, warn func(string)) {
	const shown = 5
	findings := lint.Warnings(s)
	for _, f := range findings[:min(len(findings), shown)] {
		warn(f.Line())
	}
	if more := len(findings) - shown; more > 0 {
		warn(fmt.Sprintf("'sandboxfs policy check' shows %d more warnings", more))
	}
}

// serve starts to answer FUSE requests on device, and the operator's on the control socket. It owns device, even if it fails.
// If showAs is not nil, every file appears to have that owner, and new files belong to the root's owner.
func (s *session) serve(device int, showAs *vfs.Owner) error {
	if err := s.buildBackend(showAs); err != nil {
		return errors.Join(err, syscall.Close(device))
	}
	options := fusefs.Options{ShowAs: showAs, Warn: s.options.Warn}
	if s.replayHelper != nil {
		options.Replay = &fusefs.Replay{Helper: s.replayHelper, IsListed: s.held.overlay.IsListed}
	}
	var err error
	s.server, err = fusefs.Serve(device, s.backend, options)
	if err != nil {
		return err
	}
	s.stopControl, err = control.Listen(s.dir, s.handleControl)
	if err == nil {
		s.awaitWatcher()
	}
	return err
}

// buildBackend sets s.enforcer and s.backend, after it has started what they depend on.
func (s *session) buildBackend(showAs *vfs.Owner) error {
	if err := s.startSigning(); err != nil {
		return err
	}
	if err := s.startPruning(); err != nil {
		return err
	}
	if showAs != nil {
		root, err := s.Tree.Stat(".")
		if err != nil {
			return err
		}
		s.enforceOptions.ForceOwner = &root.Owner
		s.enforceOptions.ShownAs = *showAs
	}
	if s.options.AuditOnly {
		s.options.Warn("--audit-only: what the policy would refuse is recorded and let through")
	}
	s.applyProfile()
	var err error
	s.held, err = s.openHeld(s.Root)
	if err != nil {
		return err
	}
	s.enforceOptions.Copies = s.held.store
	s.enforcer = enforce.New(s.Pipeline, s.Tree, s.log, s.enforceOptions)
	backend, err := controlfs.New(s.held.serve(s.enforcer))
	if err != nil {
		return err
	}
	backend.Confinement = s.confinement
	s.backend = backend
	return nil
}

// startSigning gives the log its key. It is called just before serving, so that a session that cannot start creates no key.
func (s *session) startSigning() error {
	stateDir, err := sessionstore.Path()
	if err != nil {
		return err
	}
	key, err := sessionstore.SigningKey(stateDir)
	if err != nil {
		return err
	}
	s.log.SignWith(key)
	return nil
}

// stopServing ends the mount and settles the held changes, after which nothing more changes in the root. It may be called twice.
func (s *session) stopServing() {
	s.stopOnce.Do(func() {
		if s.enforceOptions.Approvals != nil {
			s.enforceOptions.Approvals.Close()
		}
		if s.stopControl != nil {
			s.stopControl()
		}
		if s.server != nil {
			s.server.Close()
		}
		if s.backend != nil {
			s.backend.Close()
			s.enforcer.RemoveProvisional()
			for _, note := range s.enforcer.UnapprovedNotes() {
				s.options.Warn(note)
			}
		}
		s.warnIfIncomplete(s.held.close())
	})
}

// stop releases everything that the session has opened, however far its start got.
func (s *session) stop() {
	s.stopServing()
	if s.enforcer != nil {
		s.enforcer.Close()
	}
	s.warnIfIncomplete(s.closeRecords())
	if s.stopPruning != nil {
		s.stopPruning()
	}
	s.Close()
}

// closeRecords closes the history, the log and the entry in the state directory, and returns the first error.
// A session that never served is removed from the state directory.
func (s *session) closeRecords() error {
	err := s.enforceOptions.History.Close()
	if s.server != nil {
		return cmp.Or(err, s.log.Close(), s.live.End())
	}
	if s.log != nil {
		err = cmp.Or(err, s.log.Abandon())
	}
	if s.live != nil {
		s.live.Discard()
	}
	return err
}

func (s *session) warnIfIncomplete(closeErr error) {
	if closeErr != nil {
		s.options.Warn("the session's record is incomplete: " + closeErr.Error())
	}
}

// contains reports whether path is dir or lies beneath it. Neither needs to be clean.
func contains(dir, path string) bool {
	_, isWithin := hostpath.Relative(path, dir)
	return isWithin
}

func isSymlink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}
