package guard

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/clock"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Session is what a session adds to its policy.
type Session struct {
	// Root is the directory's absolute path, with symlinks resolved.
	Root string
	// Start is the folder where the command started, relative to Root. Changes are limited to it and to GitDirs. "" is the root.
	Start   string
	GitDirs []string
	// Scope is the grant, as given to --scope, with patterns that start from Start. Empty, it grants everything.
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

// Compile builds the pipeline for a stack of policies in a session.
func Compile(stack policy.Stack, s Session) (*Pipeline, error) {
	s.Start = cmp.Or(s.Start, ".")
	s.SessionState = cmp.Or(s.SessionState, new(SessionState))
	scope, err := newScope(s)
	if err != nil {
		return nil, err
	}
	b := &build{session: s, stack: stack}
	var own []stage
	var rules []policy.Rule
	for _, p := range stack {
		stages, enabled, err := b.stagesOf(p)
		if err != nil {
			return nil, err
		}
		own = append(own, stages...)
		rules = append(rules, enabled...)
	}
	files, hash := b.sources()
	locked := slices.Concat(files, s.Locked)
	for _, file := range s.User.Added {
		locked = append(locked, file.Path)
	}
	builtIn := []stage{
		{name: ScopeName, guard: scope},
		{name: "self-protection", guard: newSelfProtection(s.Root, locked, s.Hidden)},
	}
	pipeline := newPipeline(s.SessionState, append(builtIn, own...)...)
	pipeline.rules = rules
	pipeline.hasNoDelete = slices.ContainsFunc(rules, isNoDelete)
	pipeline.files = files
	pipeline.hash = hash
	pipeline.named = b.named
	pipeline.notes = b.notes
	return pipeline, nil
}

// stagesOf builds one policy's guards, in their order. It also gives the policy's rules in YAML, less the disabled ones.
func (b *build) stagesOf(p *policy.Policy) (stages []stage, enabled []policy.Rule, err error) {
	b.policy = p
	b.notes = append(b.notes, p.Notes...)
	b.disabled, err = b.readDisabled()
	if err != nil {
		return nil, nil, err
	}
	b.recordRule(scopeID, "")
	b.recordRule(selfProtectionID, "")
	before, after, err := b.optional(p.Guards)
	if err != nil {
		return nil, nil, err
	}
	enabled = slices.DeleteFunc(slices.Clone(p.Rules), func(r policy.Rule) bool { return !b.recordRule(r.ID, r.Source) })
	rules, err := b.rules(enabled)
	if err != nil {
		return nil, nil, err
	}
	for _, item := range b.disabled {
		b.userContent = append(b.userContent, []byte(item.pattern))
	}
	return slices.Concat(before, []stage{{name: RulesName, guard: rules, fallback: new(p.Default)}}, after), enabled, nil
}

// sources returns the policies' files and one hash, extended with everything else that went into the pipeline.
func (b *build) sources() (files []string, hash string) {
	mix := func(content []byte) { hash = fmt.Sprintf("sha256:%x", sha256.Sum256(append([]byte(hash), content...))) }
	hash = b.stack[0].Hash
	for i, p := range b.stack {
		files = append(files, p.Files...)
		if i > 0 {
			mix([]byte(p.Hash))
		}
	}
	for _, file := range b.loaded {
		files = append(files, file.path)
		mix(file.content)
	}
	for _, content := range b.userContent {
		mix(content)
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
