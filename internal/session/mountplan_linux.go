package session

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/home/profile"
	"github.com/sandboxfs/sandboxfs/internal/jail/mountplan"
	"github.com/sandboxfs/sandboxfs/internal/session/config"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/policy"
)

// planMounts decides what the command sees of the host, from the flags, the policy and the user's settings. Call it after register.
func (s *session) planMounts(options RunOptions, userConfig config.Config, profiles profile.Set, argv []string) (*mountplan.Plan, error) {
	request := mountplan.Request{
		Root:     s.Root,
		Dir:      hostpath.PlaceIn(s.Root).Dir,
		Argv:     argv,
		Hidden:   s.Hidden,
		Store:    s.home,
		Vault:    s.vault,
		Profile:  s.profile,
		Profiles: profiles,
		Warn:     options.Warn,
		Notice:   options.Warn,
	}
	if options.Quiet {
		request.Notice = func(string) {}
	}
	request.Jail.Add(options.Jail)
	request.Jail.Add(s.Policies.Jail())
	request.Jail.Add(userConfig.Jail)
	s.chooseNetwork(options.Net, request.Jail)
	request.Network = s.network
	stateDir, err := sessionstore.Path()
	if err != nil {
		return nil, err
	}
	if options.Report != "" {
		request.Report, err = filepath.Abs(options.Report)
		if err != nil {
			return nil, err
		}
	}
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	s.warnIfReplaceable(program)
	request.Locked = slices.Concat(s.Files, config.Paths(), []string{program})
	if path, err := invokedPath(); err == nil {
		request.Locked = append(request.Locked, path)
	}
	plan, err := mountplan.Make(request)
	if err != nil {
		return nil, err
	}
	plan.Hide = append(plan.Hide, sessionstore.OtherKeys(stateDir)...)
	return plan, nil
}

// warnIfReplaceable warns if this program lies in the root and the command could change it.
// The program is not locked there, because a project may build its own copy.
func (s *session) warnIfReplaceable(program string) {
	path, isWithin := hostpath.Relative(program, s.Root)
	if !isWithin {
		return
	}
	isPossible := func(op groups.Op) bool {
		return s.Pipeline.Decide(policy.Check{Path: path, Op: op}).Verdict != policy.Deny
	}
	if s.options.AuditOnly || isPossible(groups.Edit) || isPossible(groups.Delete) || isPossible(groups.Move) {
		s.options.Warn(quote.Single(path) + " is this program, and the command could replace it for the next run; install it outside the root")
	}
}

// invokedPath returns the absolute path by which this program was started, which may be a symlink to it.
func invokedPath() (string, error) {
	path, err := exec.LookPath(os.Args[0])
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}
