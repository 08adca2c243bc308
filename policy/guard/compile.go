package guard

import (
	"slices"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/setting"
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
}

// block is one file's settings for one guard.
type block struct {
	setting.Value
	untrusted bool
}

// optional are the guards that a policy may name, in the pipeline's order.
var optional = []struct {
	name  string
	build func([]block, *setting.PatternBudget) (guard, error)
}{
	{"forbidden-path", newForbiddenPath},
}

// Compile builds the pipeline for a policy in a session.
func Compile(p *policy.Policy, s Session) (*Pipeline, error) {
	scope, err := newScope(s.Scope)
	if err != nil {
		return nil, err
	}
	stages := []stage{
		{"scope", scope},
		{"self-protection", newSelfProtection(s.Root, slices.Concat(p.Files, s.Locked), s.Hidden)},
	}
	blocks, err := blocksByGuard(p.Guards)
	if err != nil {
		return nil, err
	}
	var budget setting.PatternBudget
	for _, o := range optional {
		if blocks[o.name] == nil {
			continue
		}
		g, err := o.build(blocks[o.name], &budget)
		if err != nil {
			return nil, err
		}
		stages = append(stages, stage{o.name, g})
	}
	if err := refuseLoosening(p); err != nil {
		return nil, err
	}
	return &Pipeline{append(stages, stage{"rules", newRules(p.Rules, p.Default)})}, nil
}

func blocksByGuard(settings []policy.Section) (map[string][]block, error) {
	var names []string
	for _, o := range optional {
		names = append(names, o.name)
	}
	blocks := map[string][]block{}
	for _, s := range settings {
		fields, err := s.Value.Fields(names...)
		if err != nil {
			return nil, err
		}
		for name, value := range fields {
			blocks[name] = append(blocks[name], block{value, s.Untrusted})
		}
	}
	return blocks, nil
}

// Essential is the part of the pipeline that even an audit-only session
// enforces: the scope, the locked files and the hidden paths.
func (p *Pipeline) Essential() *Pipeline {
	const always = 2 // scope and self-protection
	rules := p.stages[len(p.stages)-1].guard.(*ruleGuard).source
	hiding := slices.DeleteFunc(slices.Clone(rules), func(r policy.Rule) bool { return !r.Hide })
	return &Pipeline{append(p.stages[:always:always], stage{"rules", newRules(hiding, policy.Allow)})}
}

// everyOp is each operation that a whitelist can pass.
var everyOp = []groups.Op{
	groups.Read, groups.Inspect, groups.List, groups.Grep, groups.Create, groups.Edit,
	groups.Append, groups.Mkdir, groups.Delete, groups.Move, groups.Copy, groups.Link,
}
