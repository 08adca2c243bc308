package guard

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/clock"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Session is what a session adds to its policy.
type Session struct {
	// Root is the directory's absolute path, with symlinks resolved.
	Root string
	// Scope is the grant, as given to --scope. Empty, it grants everything.
	Scope []string
	// Locked and Hidden are absolute paths. They are protected wherever they, or the
	// directories and symlinks that lead to them, lie in the root.
	Locked, Hidden []string
	// Cache, if not "", is a folder for compiled modules, which no sandbox can write.
	Cache string
	// SessionState is the same for each pipeline of a session. If it is nil, nothing has been done yet.
	SessionState *SessionState
	User         User
	// Clock measures the velocity guard's windows. If it is nil, the machine's clock does.
	Clock clock.Clock
}

// Compile builds the pipeline for a policy in a session.
func Compile(p *policy.Policy, s Session) (*Pipeline, error) {
	scope, err := newScope(s.Scope)
	if err != nil {
		return nil, err
	}
	b := &build{session: s, notes: slices.Clone(p.Notes)}
	if s.SessionState == nil {
		b.session.SessionState = new(SessionState)
	}
	if b.disabled, err = readDisabled(p, s.User.Config); err != nil {
		return nil, err
	}
	b.recordRule(scopeID, "")
	b.recordRule(selfProtectionID, "")
	before, after, err := b.optional(p.Guards)
	if err != nil {
		return nil, err
	}
	if err := refuseLoosening(p); err != nil {
		return nil, err
	}
	enabled := b.enabledRules(p)
	rules, err := b.rules(p, enabled)
	if err != nil {
		return nil, err
	}
	files, hash := b.sources(p)
	locked := slices.Concat(files, s.Locked)
	for _, file := range s.User.Added {
		locked = append(locked, file.Path)
	}
	stages := []stage{
		{name: ScopeName, guard: scope},
		{name: "self-protection", guard: newSelfProtection(s.Root, locked, s.Hidden)},
	}
	stages = append(stages, before...)
	stages = append(stages, stage{name: RulesName, guard: rules})
	stages = append(stages, after...)

	pipeline := newPipeline(b.session.SessionState, stages...)
	pipeline.rules = enabled
	pipeline.files = files
	pipeline.hash = hash
	pipeline.named = b.named
	pipeline.notes = b.notes
	return pipeline, nil
}

// sources returns the policy's files and hash, extended with everything else that went into the pipeline.
func (b *build) sources(p *policy.Policy) (files []string, hash string) {
	files = slices.Clone(p.Files)
	hash = p.Hash
	mix := func(content []byte) { hash = fmt.Sprintf("sha256:%x", sha256.Sum256(append([]byte(hash), content...))) }
	for _, file := range b.loaded {
		files = append(files, file.path)
		mix(file.content)
	}
	for _, content := range b.userContent {
		mix(content)
	}
	for _, item := range b.disabled {
		mix([]byte(item.pattern))
	}
	return files, hash
}

// Sources gives the policy's files and hash, with those of the guards' own files added.
func (p *Pipeline) Sources() (files []string, hash string) { return p.files, p.hash }

// Rules are the policy's rules in YAML, less the disabled ones.
func (p *Pipeline) Rules() []policy.Rule { return p.rules }

// Essential is the part of the pipeline that even an audit-only session
// enforces: the scope, the locked files, the hidden paths and the held ones.
func (p *Pipeline) Essential() *Pipeline {
	const builtIn = 2 // scope and self-protection, which Compile puts first
	var kept []policy.Rule
	for _, r := range p.rules {
		switch {
		case r.Hide:
			kept = append(kept, r)
		case r.Hold:
			kept = append(kept, policy.Rule{Paths: r.Paths, Except: r.Except, Hold: true, ID: r.ID, Reason: r.Reason, Source: r.Source})
		}
	}
	stages := slices.Clone(p.stages[:builtIn])
	stages = append(stages, stage{name: RulesName, guard: newRules(kept, policy.Allow)})
	essential := newPipeline(nil, stages...)
	essential.rules = kept
	return essential
}

// everyOp is each operation that a whitelist can pass.
var everyOp = []groups.Op{
	groups.Read, groups.Inspect, groups.List, groups.Grep, groups.Create, groups.Edit,
	groups.Append, groups.Mkdir, groups.Delete, groups.Move, groups.Copy, groups.Link,
}
