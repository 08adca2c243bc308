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
	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
	"github.com/sandboxfs/sandboxfs/internal/jail/mountplan"
	"github.com/sandboxfs/sandboxfs/internal/session/config"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/policy"
)

// chooseProfile gives every profile, and the one that name or else the command chooses, which may be nil.
func chooseProfile(settings config.Config, name string, argv []string, root string) (profile.Set, *profile.Profile, error) {
	profiles, err := profile.Load(settings.Profiles)
	if err != nil {
		return nil, nil, err
	}
	if name != "" {
		chosen, err := profiles.Named(name)
		return profiles, chosen, err
	}
	// A profile brings the agent's login, so a symlink that came with a repository must not choose one.
	chosen := profiles.For(argv, func(command string) []string {
		return mountplan.SymlinkChain(mountplan.FindCommand(command, query.PlaceIn(root).Dir), root)
	})
	return profiles, chosen, nil
}

// planReach pools the flags, the policy and the user's settings, once the session has begun.
func (s *session) planReach(options RunOptions, settings config.Config, profiles profile.Set, argv []string) (*mountplan.Plan, error) {
	r := mountplan.Request{
		Root: s.Root, Dir: query.PlaceIn(s.Root).Dir, Argv: argv, Hidden: s.hidden, Store: s.home,
		Profile: s.profile, Profiles: profiles, Warn: options.Warn, Notice: options.Warn,
	}
	if options.Quiet {
		r.Notice = func(string) {}
	}
	for _, jail := range []policy.Jail{options.Jail, s.Policy.Jail, settings.Jail} {
		r.Jail.Add(jail)
	}
	if options.Net != "" {
		r.Jail.NoNetwork = options.Net == "none"
	}
	s.noNetwork = r.Jail.NoNetwork
	stateDir, err := sessionstore.Path()
	if err != nil {
		return nil, err
	}
	if options.Report != "" {
		if r.Report, err = filepath.Abs(options.Report); err != nil {
			return nil, err
		}
	}
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	s.warnIfChangeable(program)
	r.Locked = slices.Concat(s.Policy.Files, config.Paths(), []string{program}, calledAs())
	plan, err := mountplan.Make(r)
	if err == nil {
		plan.Hide = append(plan.Hide, sessionstore.OtherKeys(stateDir)...)
	}
	return plan, err
}

// warnIfChangeable does not lock the program, since a project may build its own copy.
func (s *session) warnIfChangeable(program string) {
	path, isWithin := hostpath.Relative(program, s.Root)
	if !isWithin {
		return
	}
	if s.options.AuditOnly || slices.ContainsFunc([]groups.Op{groups.Edit, groups.Delete, groups.Move}, func(op groups.Op) bool {
		return s.pipeline.Decide(policy.Check{Path: path, Op: op}).Verdict != policy.Deny
	}) {
		s.options.Warn(quote.Single(path) + " is this program, and the command could replace it for the next run; install it outside the root")
	}
}

// calledAs gives the path by which this program was started, which may be a symlink to it.
func calledAs() []string {
	path, err := exec.LookPath(os.Args[0])
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return nil
	}
	return []string{path}
}
