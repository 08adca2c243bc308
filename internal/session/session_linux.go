package session

import (
	"cmp"
	"errors"
	"path/filepath"
	"syscall"

	"github.com/sandboxfs/sandboxfs/fusefs"
	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/gate"
	"github.com/sandboxfs/sandboxfs/internal/inside"
	"github.com/sandboxfs/sandboxfs/internal/quote"
	"github.com/sandboxfs/sandboxfs/internal/state"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// session is a sandbox that is being served.
type session struct {
	*Sandbox
	options Options
	live    *state.Live
	log     *audit.Log
	gate    *gate.Gate
	backend *inside.Backend
	server  *fusefs.Server
	// umask is the operator's. The process's own follows whoever creates a file.
	umask int
}

// prepare checks the options, and changes nothing.
func prepare(options Options) (s *session, err error) {
	s = &session{options: options}
	var hidden []string
	if options.Log != "" {
		if s.options.Log, err = filepath.Abs(options.Log); err != nil {
			return nil, err
		}
		hidden = append(hidden, s.options.Log)
	}
	s.Sandbox, err = Open(options.Terms, options.Warn, hidden...)
	return s, err
}

// begin registers the session and opens its log.
func (s *session) begin(mountpoint string) error {
	dir, err := state.Dir()
	if err != nil {
		return err
	}
	s.live, err = state.Begin(dir, state.Session{
		ID: s.options.ID, Root: quote.Text(s.Root), Mountpoint: quote.Text(mountpoint),
		Log: quote.Text(s.options.Log), Policy: s.Policy.Hash, PolicyName: s.policyName(), AuditOnly: s.options.AuditOnly,
	})
	if err != nil {
		return err
	}
	if s.log, err = audit.Open(string(s.live.Log), s.live.ID, s.Policy.Hash); err != nil {
		return err
	}
	s.umask = syscall.Umask(0o077)
	return nil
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
	options := gate.Options{Notify: s.options.Notify, AuditOnly: s.options.AuditOnly, LogReads: s.options.LogReads || s.options.AuditOnly}
	if showAs != nil {
		root, err := s.tree.Stat(".")
		if err != nil {
			return errors.Join(err, syscall.Close(device))
		}
		options.Keeper = &root.Owner
	}
	if s.options.AuditOnly {
		s.options.Warn("--audit-only: what the policy would refuse is recorded and let through")
	}
	s.gate = gate.New(s.pipeline, s.tree, s.log, options)
	var err error
	if s.backend, err = inside.New(s.gate); err != nil {
		return errors.Join(err, syscall.Close(device))
	}
	s.server, err = fusefs.Serve(device, s.backend, fusefs.Options{ShowAs: showAs, Warn: s.options.Warn})
	return err
}

// end releases whatever the session has got to. One that never served leaves no trace.
func (s *session) end() {
	if s.server != nil {
		s.server.Close()
	}
	if s.backend != nil {
		s.backend.Close()
	}
	if s.gate != nil {
		s.gate.Close()
	}
	var err error
	if s.log != nil {
		err = s.log.Close()
	}
	if s.server != nil {
		err = errors.Join(err, s.live.End())
	} else if s.live != nil {
		s.live.Discard()
	}
	if err != nil {
		s.options.Warn("the session's record is incomplete: " + err.Error())
	}
	s.Close()
}
