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
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/enforce"
	"github.com/sandboxfs/sandboxfs/internal/enforce/approval"
	"github.com/sandboxfs/sandboxfs/internal/fsops"
	"github.com/sandboxfs/sandboxfs/internal/fsops/controlfs"
	"github.com/sandboxfs/sandboxfs/internal/fsops/held"
	"github.com/sandboxfs/sandboxfs/internal/home"
	"github.com/sandboxfs/sandboxfs/internal/home/profile"
	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
	"github.com/sandboxfs/sandboxfs/internal/session/control"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// session is a sandbox that is being served.
type session struct {
	// Sandbox's policy and pipeline are those of the start. The enforcer has the ones in force.
	*Sandbox
	options Options
	// logging and enforcing may be added to, until begin and serve.
	logging   audit.Options
	enforcing enforce.Options
	live      *sessionstore.Live
	folder    string
	log       *audit.Log
	enforcer  *enforce.Enforcer
	backend   *controlfs.Backend
	server    *fusefs.Server
	// profile and home are set only under run, and profile only for an agent.
	profile *profile.Profile
	home    *home.Store
	// confinement is set only under run, before the mount is served.
	confinement *query.Confinement
	// agentStarted is called when an agent's model is about to use its first tool.
	agentStarted func()
	// umask is the operator's. The process's own follows whoever creates a file.
	umask int
	// noNetwork says that the command was given none, which a reload cannot change.
	noNetwork bool
	// stopControl is set once the operator's socket is served.
	stopControl func()
	stopPruning func()
	reloading   sync.Mutex
	// git is guarded by reloading.
	git *servedGit
}

// prepare checks the options, and changes nothing. outputs are files that the session writes, besides its log.
func prepare(options Options, outputs ...string) (s *session, err error) {
	s = &session{options: options}
	s.enforcing = enforce.Options{Clock: clock.System{}, Notify: options.Notify, AuditOnly: options.AuditOnly, LogReads: options.LogReads || options.AuditOnly}
	if s.logging.Labels, err = audit.ParseLabels(options.Labels); err != nil {
		return nil, err
	}
	if options.Log != "" && options.Log != audit.StandardOutput {
		if s.options.Log, err = filepath.Abs(options.Log); err != nil {
			return nil, err
		}
		outputs = append(outputs, s.options.Log)
	}
	if s.Sandbox, err = Open(options.PolicySpec, options.Warn, outputs...); err != nil {
		return nil, err
	}
	if options.Policy != "" && len(s.Policy.Files) > 0 {
		s.options.Policy = s.Policy.Files[0] // absolute, for a reload
	}
	for _, path := range outputs {
		if err := s.refuseSymlinks(path); err != nil {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

// refuseSymlinks keeps an agent of an earlier session from steering an output onto a file of the operator's.
func (s *session) refuseSymlinks(output string) error {
	for path := output; path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, err := os.Readlink(path); err == nil && contains(s.Root, absolute(filepath.Dir(path))) {
			return fmt.Errorf("%s is a symlink in the root, where an agent may have put it; to write %s, name the real file", quote.Single(path), quote.Single(output))
		}
	}
	return nil
}

// begin registers the session and opens its log.
func (s *session) begin(mountpoint string) error {
	dir, err := sessionstore.Dir()
	if err != nil {
		return err
	}
	s.live, err = sessionstore.Begin(dir, sessionstore.Session{
		ID: s.options.ID, Root: quote.Text(s.Root), Mountpoint: quote.Text(mountpoint),
		Log: quote.Text(s.options.Log), Policy: s.Policy.Hash, PolicyName: s.policyName(), AuditOnly: s.options.AuditOnly,
		History: map[bool]string{false: sessionstore.HistoryOff}[s.options.History],
	})
	if err != nil {
		return err
	}
	s.folder = sessionstore.Folder(dir, s.live.ID)
	s.enforcing.SpoolDir = s.folder
	s.memory.SessionID = s.live.ID
	s.logging.WithRoom = roomForLog(dir, string(s.live.Log))
	if s.log, err = audit.Open(string(s.live.Log), s.live.ID, s.Policy.Hash, s.logging); err != nil {
		return err
	}
	s.enforcing.Approvals = approval.New(cmp.Or(s.options.AskTimeout, approval.MaxWait), s.log.Append)
	s.umask = syscall.Umask(0o077)
	return s.keepHistory(dir)
}

// policyName is the file or preset that the session was given.
func (s *session) policyName() quote.Text {
	switch given, files := s.options.Policy, s.Policy.Files; {
	case len(files) == 0:
		return quote.Text(cmp.Or(given, "default"))
	case given == "":
		return quote.Text("default + " + filepath.Base(files[0]))
	default:
		return quote.Text(files[0])
	}
}

// serve answers the mount on device, which it takes over. If showAs is not nil,
// every file looks like theirs, and new files belong to the root's owner.
func (s *session) serve(device int, showAs *vfs.Owner) error {
	if err := cmp.Or(s.signLog(), s.startPruning()); err != nil {
		return errors.Join(err, syscall.Close(device))
	}
	if showAs != nil {
		root, err := s.tree.Stat(".")
		if err != nil {
			return errors.Join(err, syscall.Close(device))
		}
		s.enforcing.ForceOwner = &root.Owner
		s.enforcing.ShownAs = *showAs
	}
	if s.options.AuditOnly {
		s.options.Warn("--audit-only: what the policy would refuse is recorded and let through")
	}
	err := s.applyProfile()
	if err != nil {
		return errors.Join(err, syscall.Close(device))
	}
	s.enforcer = enforce.New(s.pipeline, s.tree, s.log, s.enforcing)
	if s.backend, err = controlfs.New(held.New(fsops.New(s.enforcer))); err != nil {
		return errors.Join(err, syscall.Close(device))
	}
	s.backend.Confinement = s.confinement
	if s.server, err = fusefs.Serve(device, s.backend, fusefs.Options{ShowAs: showAs, Warn: s.options.Warn}); err != nil {
		return err
	}
	s.stopControl, err = control.Listen(s.folder, s.attend)
	return err
}

// end releases whatever the session has got to. One that never served leaves no trace.
func (s *session) end() {
	if s.enforcing.Approvals != nil {
		s.enforcing.Approvals.Close()
	}
	if s.stopControl != nil {
		s.stopControl()
	}
	if s.server != nil {
		s.server.Close()
	}
	if s.backend != nil {
		s.backend.Close()
	}
	if s.enforcer != nil {
		s.enforcer.Close()
	}
	if s.enforcing.Private != nil {
		s.enforcing.Private.Tree.Close()
	}
	err := s.enforcing.History.Close()
	if s.server != nil {
		err = cmp.Or(err, s.log.Close(), s.live.End())
	} else if s.live != nil {
		if s.log != nil {
			err = cmp.Or(err, s.log.Abandon())
		}
		s.live.Discard()
	}
	if err != nil {
		s.options.Warn("the session's record is incomplete: " + err.Error())
	}
	if s.stopPruning != nil {
		s.stopPruning()
	}
	s.Close()
}
