package session

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/audit/summary"
	"github.com/sandboxfs/sandboxfs/internal/fsops/controlfs"
	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
	"github.com/sandboxfs/sandboxfs/internal/jail"
	"github.com/sandboxfs/sandboxfs/internal/jail/mountplan"
	"github.com/sandboxfs/sandboxfs/internal/session/config"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/sessions"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// InitMain must be called first thing in main: Run starts this program again,
// as the first process of the sandbox.
func InitMain() { jail.InitMain() }

// statusTimedOut is timeout(1)'s.
const statusTimedOut = 124

// isSignalStatus tells whether a status is 128+N for one of the standard signals. git fails with 128 itself, and npm with over 200.
func isSignalStatus(status int) bool { return status > 128 && status < 128+32 }

// Run runs a command, confined, with the sandbox at the root's own path, and
// gives its status. An error means that the command was not started, or its report not written.
func Run(options RunOptions, argv []string) (int, error) {
	if options.Log == audit.StandardOutput {
		return 0, errors.New("under run, standard output is the command's, which could forge records there; give --log a file")
	}
	outputs, err := reportOutputs(options)
	if err != nil {
		return 0, err
	}
	root, err := tree.Resolve("root", options.Root)
	if err != nil {
		return 0, err
	}
	if err := mountplan.CheckRoot(root); err != nil {
		return 0, err
	}
	settings, err := config.Load()
	if err != nil {
		return 0, err
	}
	profiles, agent, err := chooseProfile(settings, options.Profile, argv, root)
	if err != nil {
		return 0, err
	}
	if agent != nil {
		options.locked = lockedInRoot(root, agent.Project)
	}
	starting := jail.Begin()
	defer starting.Abandon()
	s, err := prepare(options.Options, outputs...)
	if err != nil {
		return 0, err
	}
	end := sync.OnceFunc(s.end)
	defer end()
	var counts summary.Tally
	s.logging.Observe, s.enforcing.Changed = counts.Count, counts.Touched
	s.agentStarted = counts.AgentStarted
	if err := s.begin(""); err != nil {
		return 0, err
	}
	s.profile = agent
	if s.home, err = locateHome(s.Root); err != nil {
		return 0, err
	}
	if err := s.home.Open(); err != nil {
		return 0, err
	}
	defer s.home.Close()
	plan, err := s.planReach(options, settings, profiles, argv)
	if err != nil {
		return 0, err
	}
	defer plan.Close()
	s.confinement = plan.Confinement
	if err := saveConfinement(s.folder, s.confinement); err != nil {
		return 0, err
	}
	file, err := s.openReport(options.Report)
	if err != nil {
		return 0, err
	}
	defer file.Close() //nolint:errcheck // writing it has reported
	r := report{V: 1, Session: s.live.ID, Root: s.live.Root, Started: s.live.Started}
	if r.Status, r.TimedOut, err = s.confine(starting, options, plan, argv); err != nil {
		return 0, err
	}
	r.Summary = counts.Summary(func(path string) bool {
		_, err := s.tree.Stat(path)
		return !errors.Is(err, os.ErrNotExist)
	})
	end()
	return r.deliver(options, sessions.Timeline(s.live.Session).Commits, file)
}

func (s *session) confine(starting *jail.Starting, options RunOptions, plan *mountplan.Plan, argv []string) (status int, timedOut bool, err error) {
	tell := func() {}
	if !options.Quiet {
		tell = s.warnOfTracked()
	}
	jailing := jail.Config{
		Root: s.Root, Dir: query.PlaceIn(s.Root).Dir, Argv: argv, Env: s.environment(plan.Env), Umask: s.umask, Timeout: options.Timeout,
		Hide: plan.Hide, Grants: plan.Grants, Devices: plan.Devices, NoNetwork: s.noNetwork,
	}
	way := s.planNetwork(options, &jailing)
	defer way.close()
	j, err := starting.Finish(jailing)
	if err != nil {
		return 0, false, err
	}
	defer j.Close()
	if err := jail.ConfineServer(jail.ServerNeeds{}); err != nil {
		return 0, false, err
	}
	defer s.stopGit()
	if err := s.serveJail(j.Devices(), plan.Git); err != nil {
		return 0, false, err
	}
	tell()
	status, err = j.Run()
	tell() // a late answer waits until now, so as not to land on a full-screen program
	if !options.Quiet {
		for _, line := range plan.Warnings() {
			s.options.Warn(line)
		}
	}
	if status != 0 && !options.Quiet && way.bypassed() {
		s.options.Warn(bypassHint)
	}
	if err == nil && status != 0 && !options.Quiet && !isSignalStatus(status) && !j.TimedOut() {
		s.options.Warn(plan.Confinement.Summary())
	}
	return status, j.TimedOut(), err
}

func (s *session) serveJail(devices []int, git *mountplan.GitDirectory) error {
	// A reload between the two mounts would leave the second with the old policy.
	s.reloading.Lock()
	defer s.reloading.Unlock()
	// The command has no capabilities, and without root no other id exists in its
	// namespace. Unless files look like its own, it could not change them.
	self := &vfs.Owner{UID: uint32(os.Geteuid()), GID: uint32(os.Getegid())}
	if err := s.serve(devices[0], self); err != nil || git == nil {
		return err
	}
	return s.serveGit(git, devices[1], self)
}

func (s *session) environment(env []string) []string {
	env = mountplan.SetVariable(env, "PWD", query.PlaceIn(s.Root).Dir)
	env = mountplan.SetVariable(env, query.RootVariable, s.Root)
	if bin := filepath.Join(s.Root, controlfs.Bin); !strings.Contains(bin, ":") { // PATH cannot hold such a name
		env = mountplan.SetVariable(env, "PATH", bin+":"+cmp.Or(os.Getenv("PATH"), "/usr/local/bin:/usr/bin:/bin"))
	}
	return env
}
