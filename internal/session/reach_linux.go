package session

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/config"
	"github.com/sandboxfs/sandboxfs/internal/quote"
	"github.com/sandboxfs/sandboxfs/internal/reach"
	"github.com/sandboxfs/sandboxfs/internal/state"
	"github.com/sandboxfs/sandboxfs/policy"
)

// planReach pools the flags, the policy and the user's settings, once the session has begun.
func (s *session) planReach(options RunOptions) (*reach.Plan, error) {
	settings, err := config.Load()
	if err != nil {
		return nil, err
	}
	r := reach.Request{Root: s.Root, Hidden: s.hidden, Store: s.home, Profile: s.profile, Warn: options.Warn}
	for _, jail := range []policy.Jail{options.Jail, s.Policy.Jail, settings.Jail} {
		r.Jail.Add(jail)
	}
	if options.Net != "" {
		r.Jail.NoNetwork = options.Net == "none"
	}
	s.noNetwork = r.Jail.NoNetwork
	stateDir, err := state.Path()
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
	plan, err := reach.Make(r)
	if err == nil {
		plan.Hide = append(plan.Hide, state.OtherKeys(stateDir)...)
	}
	return plan, err
}

// warnIfChangeable does not lock the program, since a project may build its own copy.
func (s *session) warnIfChangeable(program string) {
	path, err := filepath.Rel(s.Root, program)
	if err != nil || !filepath.IsLocal(path) {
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
