package reach

import (
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/home"
	"github.com/sandboxfs/sandboxfs/internal/jail"
	"github.com/sandboxfs/sandboxfs/internal/profile"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Request is a run, as far as it bears on what the command can reach.
type Request struct {
	// Root is absolute, with symlinks resolved.
	Root string
	// Store is open.
	Store *home.Store
	// Hidden are the session's own files, and Locked those that govern the next run.
	Hidden, Locked []string
	// Report is absolute, or "" if there is none.
	Report string
	Jail   policy.Jail
	// Profile is nil unless the command is a known agent.
	Profile *profile.Profile
	Warn    func(message string)
}

// Plan is what the jail is to be given.
type Plan struct {
	Grants    []jail.Grant
	Hide      []string
	NoNetwork bool
	// Env holds the variables to set.
	Env map[string]string
	// Git, if not nil, is to be served at the one Served grant.
	Git *GitDirectory
}

type planner struct {
	Request
	Plan
	host jail.Host
	// root, own and hidden are the root, the session's files and what the user hides, wherever a mount shows them.
	root, own, hidden []string
	credentials       []string
}

// Make checks the request, and claims layers for it. Close the plan once the jail has ended.
func Make(r Request) (*Plan, error) {
	p := &planner{Request: r, Plan: Plan{Hide: slices.Clone(r.Hidden), NoNetwork: r.Jail.NoNetwork, Env: map[string]string{}}}
	for _, step := range []func() error{p.survey, p.addAsked, p.addGitDirectory, p.addProfile, p.addCaches} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return &p.Plan, nil
}

// add leaves a path to the grant that came first, so the user's own come before the automatic ones.
func (p *planner) add(g jail.Grant) {
	if !slices.ContainsFunc(p.Grants, func(earlier jail.Grant) bool { return earlier.Path == g.Path }) {
		p.Grants = append(p.Grants, g)
	}
}

// granted tells whether path lies in a grant of one of these kinds.
func (p *planner) granted(path string, kinds ...jail.Access) bool {
	return slices.ContainsFunc(p.Grants, func(g jail.Grant) bool { return within(path, g.Path) && slices.Contains(kinds, g.Access) })
}

// settled tells whether the user's own grants, or an earlier layer, have already said what path is.
func (p *planner) settled(path string) bool {
	return p.granted(path, jail.Writable, jail.Layered) || slices.ContainsFunc(p.Grants, func(g jail.Grant) bool { return g.Path == path })
}
