package guard

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Session is what a session adds to its policy.
type Session struct {
	// Root is the directory's absolute path, with symlinks resolved.
	Root string
	// Scope is the grant, as given to --scope. Empty, it grants everything.
	Scope []string
	// Locked and Hidden are absolute paths. They count wherever they, or the
	// folders and symlinks that lead to them, lie in the root.
	Locked, Hidden []string
	// Cache, if not "", is a folder for compiled modules, which no sandbox can write.
	Cache string
	// SessionState is the same for each pipeline of a session. If it is nil, nothing has been done yet.
	SessionState *SessionState
	User         User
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
	b.keeps(scopeID, "")
	b.keeps(selfProtectionID, "")
	before, after, err := b.optional(p.Guards)
	if err = cmp.Or(err, refuseLoosening(p)); err != nil {
		return nil, err
	}
	rules, err := b.rules(p)
	if err != nil {
		return nil, err
	}
	files, hash := b.sources(p)
	locked := slices.Concat(files, s.Locked)
	for _, file := range s.User.Added {
		locked = append(locked, file.Path)
	}
	pipeline := newPipeline(b.session.SessionState, slices.Concat(
		[]stage{{name: "scope", guard: scope}, {name: "self-protection", guard: newSelfProtection(s.Root, locked, s.Hidden)}},
		before, []stage{{name: rulesGuard, guard: rules}}, after,
	)...)
	pipeline.files, pipeline.hash, pipeline.named, pipeline.notes = files, hash, b.named, b.notes
	return pipeline, nil
}

// sources adds to the policy's files and hash all else that has gone into the pipeline.
func (b *build) sources(p *policy.Policy) (files []string, hash string) {
	files, hash = slices.Clone(p.Files), p.Hash
	mix := func(content []byte) { hash = fmt.Sprintf("sha256:%x", sha256.Sum256(append([]byte(hash), content...))) }
	for _, file := range b.loaded {
		files = append(files, file.path)
		mix(file.content)
	}
	for _, content := range b.ambient {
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
func (p *Pipeline) Rules() []policy.Rule {
	return p.stages[slices.Index(p.Guards(), rulesGuard)].guard.(interface{ rules() []policy.Rule }).rules()
}

// Essential is the part of the pipeline that even an audit-only session
// enforces: the scope, the locked files and the hidden paths.
func (p *Pipeline) Essential() *Pipeline {
	const always = 2 // scope and self-protection
	hiding := slices.DeleteFunc(slices.Clone(p.Rules()), func(r policy.Rule) bool { return !r.Hide })
	return newPipeline(nil, append(p.stages[:always:always], stage{name: rulesGuard, guard: newRules(hiding, policy.Allow)})...)
}

// everyOp is each operation that a whitelist can pass.
var everyOp = []groups.Op{
	groups.Read, groups.Inspect, groups.List, groups.Grep, groups.Create, groups.Edit,
	groups.Append, groups.Mkdir, groups.Delete, groups.Move, groups.Copy, groups.Link,
}
