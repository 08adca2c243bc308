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
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/fsops/controlfs"
	"github.com/sandboxfs/sandboxfs/internal/home/profile"
	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
	"github.com/sandboxfs/sandboxfs/internal/jail"
	"github.com/sandboxfs/sandboxfs/internal/jail/mountplan"
	"github.com/sandboxfs/sandboxfs/internal/projectroot"
	"github.com/sandboxfs/sandboxfs/internal/session/config"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/sessions"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// InitMain must be the first call in main, because Run starts this program again as the first process of the sandbox.
func InitMain() { jail.InitMain() }

// Run runs a confined command, which sees the sandbox at the root's own path, and returns the status to exit with.
// An error means that the command was not started, or that its report was not written.
func Run(options RunOptions, argv []string) (int, error) {
	if _, err := os.Stat("/dev/fuse"); err != nil && query.IsUnderRun() {
		return 0, errors.New("this is already inside a sandbox, which holds every program here to its policy; run the command by itself")
	}
	if options.Log == audit.StandardOutput {
		return 0, errors.New("under run, standard output is the command's, which could forge records there; give --log a file")
	}
	outputs, err := reportOutputs(options)
	if err != nil {
		return 0, err
	}
	project, err := projectroot.Find(options.Root)
	if err != nil {
		return 0, err
	}
	root := project.Root
	if err := mountplan.CheckRoot(root); err != nil {
		return 0, err
	}
	userConfig, err := config.Load()
	if err != nil {
		return 0, err
	}
	profiles, err := profile.Load(userConfig.Profiles)
	if err != nil {
		return 0, err
	}
	agent, err := chooseProfile(profiles, options.Profile, argv, root)
	if err != nil {
		return 0, err
	}

	// The jail's first process starts up while the policy is compiled.
	starting := jail.Begin()
	defer starting.Abandon()
	s, err := newSession(options.Options, outputs, agent)
	if err != nil {
		return 0, err
	}
	stop := sync.OnceFunc(s.stop)
	defer stop()
	if err := s.CheckTrackedKeys(); err != nil {
		return 0, err
	}
	var tally summary.Tally
	s.logOptions.Observe = tally.Count
	s.enforceOptions.Changed = tally.Touched
	s.agentStarted = tally.AgentStarted
	if err := s.register(""); err != nil {
		return 0, err
	}

	s.home, err = sessions.LocateHome(s.Root)
	if err != nil {
		return 0, err
	}
	if err := s.home.Open(); err != nil {
		return 0, err
	}
	defer s.home.Close()
	plan, err := s.planMounts(options, userConfig, profiles, argv)
	if err != nil {
		return 0, err
	}
	defer plan.Close()
	s.confinement = plan.Confinement
	s.notePlan(plan)
	if err := sessions.SaveConfinement(s.dir, s.confinement); err != nil {
		return 0, err
	}
	reportFile, err := s.openReport(options.Report)
	if err != nil {
		return 0, err
	}
	defer reportFile.Close() //nolint:errcheck // report.write checks its own close

	if !options.Quiet {
		s.warnOfOutdatedHolds()
	}
	r := report{V: reportVersion, Session: s.live.ID, Root: s.live.Root, Started: s.live.Started}
	var runErr error
	r.Status, r.TimedOut, runErr = s.runInJail(starting, options, plan, argv)
	if runErr != nil && !errors.Is(runErr, jail.ErrOutputLost) {
		return 0, runErr
	}
	s.stopServing()
	r.Summary = tally.Summary(s.exists)
	stop()
	if !options.Quiet && r.hasUnexplainedFailure() {
		s.options.Warn(plan.Confinement.Summary())
	}
	r.setHeld(s.pendingHolds())
	status, err := r.finish(options, sessions.Timeline(s.live.Session).Commits, reportFile)
	if err == nil && len(r.Held) > 0 && !options.Quiet && options.OfferHeld != nil {
		options.OfferHeld(r.Session)
	}
	return status, errors.Join(runErr, err)
}

// notePlan keeps what the held changes need to know of the jail.
func (s *session) notePlan(plan *mountplan.Plan) {
	if plan.Git != nil {
		s.gitDir = plan.Git.Path
	}
	for _, grant := range plan.Grants {
		if grant.Access == jail.Writable {
			s.writable = append(s.writable, grant.Path)
		}
	}
}

// exists reports whether a path relative to the root exists, or cannot be checked.
func (s *session) exists(path string) bool {
	_, err := s.Tree.Stat(path)
	return !errors.Is(err, os.ErrNotExist)
}

// runInJail sets the jail up, serves its mounts, and runs the command to its end.
func (s *session) runInJail(starting *jail.Starting, options RunOptions, plan *mountplan.Plan, argv []string) (status int, timedOut bool, err error) {
	tracked := s.startTrackedSearch(options.Quiet)
	jailConfig := jail.Config{
		Root:    s.Root,
		Dir:     hostpath.PlaceIn(s.Root).Dir,
		Argv:    argv,
		Env:     s.commandEnv(plan.Env),
		Umask:   s.operatorUmask,
		Timeout: options.Timeout,
		Hide:    plan.Hide,
		Grants:  plan.Grants,
		Devices: plan.Devices,
	}
	stopNetwork := s.planNetwork(plan, &jailConfig)
	defer stopNetwork()
	j, err := starting.Finish(jailConfig)
	if err != nil {
		return 0, false, err
	}
	defer j.Close()
	if err := jail.ConfineServer(jail.ServerNeeds{}); err != nil {
		return 0, false, err
	}
	defer s.stopGit()
	s.replayHelper = j.Replay()
	if err := s.serveJail(j.Devices(), plan.Git); err != nil {
		return 0, false, err
	}

	// A program may have kept a stand-in from an earlier session, and send it without reading its file.
	if s.vault.NamedHosts() != nil {
		if err := s.held.overlay.LoadSecrets(s.DotenvFiles()); err != nil {
			return 0, false, err
		}
	}

	tracked.reportIfQuick()
	status, err = j.Run()
	// If the search ended after the command had started, its warning has waited until now, so as not to garble a full-screen program.
	tracked.report()
	if options.Quiet {
		return status, j.TimedOut(), err
	}
	for _, warning := range plan.Warnings() {
		s.options.Warn(warning)
	}
	return status, j.TimedOut(), err
}

// isSignalStatus reports whether status is 128+N for a standard signal N. git itself fails with 128, and npm with over 200.
func isSignalStatus(status int) bool { return status > 128 && status < 128+32 }

// serveJail serves the root on devices[0], and a linked worktree's git directory, if git is not nil, on devices[1].
func (s *session) serveJail(devices []int, git *mountplan.GitDirectory) error {
	// A reload between the two mounts would leave the second with the old policy.
	s.reloadMu.Lock()
	defer s.reloadMu.Unlock()
	// The command has no capabilities, and unless sandboxfs runs as root, no other id exists in its user namespace.
	// It can therefore change only files that appear to be its own.
	self := &vfs.Owner{UID: uint32(os.Geteuid()), GID: uint32(os.Getegid())}
	if err := s.serve(devices[0], self); err != nil {
		return err
	}
	if git == nil {
		return nil
	}
	return s.serveGit(git, devices[1], self)
}

// commandEnv adds the variables that depend on the root to env.
func (s *session) commandEnv(env []string) []string {
	env = mountplan.SetVariable(env, "PWD", hostpath.PlaceIn(s.Root).Dir)
	env = mountplan.SetVariable(env, query.RootVariable, s.Root)
	bin := filepath.Join(s.Root, controlfs.Bin)
	if strings.Contains(bin, ":") {
		return env // PATH cannot hold such a name
	}
	return mountplan.SetVariable(env, "PATH", bin+":"+cmp.Or(os.Getenv("PATH"), "/usr/local/bin:/usr/bin:/bin"))
}
