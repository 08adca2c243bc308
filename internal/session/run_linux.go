package session

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/home"
	"github.com/sandboxfs/sandboxfs/internal/inside"
	"github.com/sandboxfs/sandboxfs/internal/jail"
	"github.com/sandboxfs/sandboxfs/internal/profile"
	"github.com/sandboxfs/sandboxfs/internal/query"
	"github.com/sandboxfs/sandboxfs/internal/reach"
	"github.com/sandboxfs/sandboxfs/internal/setting"
	"github.com/sandboxfs/sandboxfs/internal/state"
	"github.com/sandboxfs/sandboxfs/internal/tally"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// InitMain must be called first thing in main: Run starts this program again,
// as the first process of the sandbox.
func InitMain() { jail.InitMain() }

// statusTimedOut is timeout(1)'s.
const statusTimedOut = 124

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
	profiles, err := profile.Load(setting.Value{})
	if err != nil {
		return 0, err
	}
	agent := profiles.For(argv, func(string) []string { return nil })
	if agent != nil {
		options.locked = agent.Project.Locked
	}
	s, err := prepare(options.Options, outputs...)
	if err != nil {
		return 0, err
	}
	end := sync.OnceFunc(s.end)
	defer end()
	var counts tally.Tally
	s.logging.Observe, s.gating.Changed = counts.Count, counts.Touched
	if err := s.begin(""); err != nil {
		return 0, err
	}
	stateDir, err := state.Path()
	if err != nil {
		return 0, err
	}
	s.profile = agent
	s.home = home.Locate(absolute(stateDir), s.Root)
	if err := s.home.Open(); err != nil {
		return 0, err
	}
	defer s.home.Close()
	plan, err := s.planReach(options)
	if err != nil {
		return 0, err
	}
	file, err := s.openReport(options.Report)
	if err != nil {
		return 0, err
	}
	defer file.Close() //nolint:errcheck // writing it has reported
	r := report{V: 1, Session: s.live.ID, Root: s.live.Root, Started: s.live.Started}
	if r.Status, r.TimedOut, err = s.confine(options, plan, argv); err != nil {
		return 0, err
	}
	r.Summary = counts.Summary(func(path string) bool {
		_, err := s.tree.Stat(path)
		return !errors.Is(err, os.ErrNotExist)
	})
	end()
	return r.deliver(options, file)
}

func (s *session) confine(options RunOptions, plan *reach.Plan, argv []string) (status int, timedOut bool, err error) {
	tell := func() {}
	if !options.Quiet {
		tell = s.warnOfTracked()
	}
	config := jail.Config{
		Root: s.Root, Dir: query.PlaceIn(s.Root).Dir, Argv: argv, Env: s.environment(plan.Env), Umask: s.umask, Timeout: options.Timeout,
		Hide: plan.Hide, Grants: plan.Grants, NoNetwork: plan.NoNetwork,
	}
	way := s.planNetwork(options, &config)
	defer way.close()
	j, err := jail.Start(config)
	if err != nil {
		return 0, false, err
	}
	defer j.Close()
	defer s.stopGit()
	if err := s.serveJail(j.Devices(), plan.Git); err != nil {
		return 0, false, err
	}
	tell()
	status, err = j.Run()
	tell() // a late answer waits until now, so as not to land on a full-screen program
	if status != 0 && !options.Quiet && way.bypassed() {
		s.options.Warn(bypassHint)
	}
	return status, j.TimedOut(), err
}

func (s *session) serveJail(devices []int, git *reach.GitDirectory) error {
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

func (s *session) environment(planned map[string]string) []string {
	env := setVariable(os.Environ(), "PWD", query.PlaceIn(s.Root).Dir)
	env = setVariable(env, query.RootVariable, s.Root)
	for name, value := range planned {
		env = setVariable(env, name, value)
	}
	if bin := filepath.Join(s.Root, inside.Bin); !strings.Contains(bin, ":") { // PATH cannot hold such a name
		env = setVariable(env, "PATH", bin+":"+cmp.Or(os.Getenv("PATH"), "/usr/local/bin:/usr/bin:/bin"))
	}
	return env
}

func setVariable(env []string, name, value string) []string {
	env = slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	return append(env, name+"="+value)
}
