package guard

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/policy"
)

// kind is a guard that a policy may name.
type kind struct {
	name  string
	keys  []string
	build func(*settings) guard
	// many says that it is a list, and each item a guard of its own.
	many bool
}

var (
	skipKeys = []string{"skip_paths", "additional_skip_paths"}
	// beforeRules and afterRules are the optional guards, in the pipeline's order.
	beforeRules = []kind{
		{name: "forbidden-path", keys: []string{"patterns", "additional_patterns", "exceptions"}, build: newForbiddenPath},
		{name: "path-allowlist", keys: []string{"read", "write", "patch"}, build: newPathAllowlist},
		{name: "tool-access", keys: []string{"allow", "block", "ask"}, build: newToolAccess},
	}
	afterRules = []kind{
		{name: "shell-command", keys: []string{"forbidden_patterns"}, build: newShellCommand},
		{name: "egress-allowlist", keys: []string{"allow", "block"}, build: newEgressAllowlist},
		{name: "secret-leak", keys: append([]string{"patterns"}, skipKeys...), build: newSecretLeak},
		{name: "patch-integrity", keys: append([]string{"max_additions", "max_deletions", "forbidden_patterns", "skip_git"}, skipKeys...), build: newPatchIntegrity},
		{name: "velocity", keys: append(groups.All.Names(), "skip_paths"), build: newVelocity},
		{name: "data-flow", keys: []string{"max_bytes_read", "max_bytes_written"}, build: newDataFlow},
		{name: "sequence", keys: append([]string{"required_predecessors", "forbidden_transitions"}, skipKeys...), build: newSequence},
		{name: "information-flow", keys: []string{"labels"}, build: newInformationFlow},
		{name: "wasm", keys: []string{"name", "path"}, build: newWasm, many: true},
		{name: "output", keys: []string{"paths", "patterns", "action"}, build: newOutput},
	}
	seeingBytes = []string{"secret-leak", "patch-integrity", "data-flow", "information-flow", "output"}
)

// maxModules bounds the items of a guard that is a list.
const maxModules = 16

// optional builds the guards that the policy names, to go before and after its rules.
func (b *build) optional(sections []policy.Section) (before, after []stage, err error) {
	var names []string
	for _, k := range slices.Concat(beforeRules, afterRules) {
		names = append(names, k.name)
	}
	blocks := map[string][]block{}
	for i := range sections {
		fields, err := sections[i].Value.Fields(append(names, advisoryKey)...)
		if err != nil {
			return nil, nil, err
		}
		for name, value := range fields {
			blocks[name] = append(blocks[name], block{Value: value, section: &sections[i]})
		}
	}
	advisory := b.settings(advisoryKey, blocks[advisoryKey], "promote")
	promotions := readPromotions(advisory, names)
	err = advisory.err
	stages := func(kinds []kind) (all []stage) {
		for _, k := range kinds {
			for i, group := range k.split(blocks[k.name]) {
				s := b.settings(k.name, group, append(k.keys[:len(k.keys):len(k.keys)], advisoryKey)...)
				if s.need(i < maxModules, fmt.Sprintf("to have at most %d items", maxModules)); err == nil && s.err == nil {
					all = append(all, stage{name: k.name, guard: k.build(s), source: group[len(group)-1].Source()})
					all[len(all)-1].advise(s, promotions)
				}
				err = cmp.Or(err, s.err)
			}
		}
		return all
	}
	before, after = stages(beforeRules), stages(afterRules)
	return before, after, err
}

// split gives the blocks of each guard of this kind.
func (k kind) split(blocks []block) (guards [][]block) {
	if blocks != nil && !k.many {
		return [][]block{blocks}
	}
	for _, b := range blocks {
		for _, item := range b.List() {
			guards = append(guards, []block{{Value: item, section: b.section}})
		}
	}
	return guards
}

func (b *build) settings(name string, blocks []block, keys ...string) *settings {
	s := &settings{name: name, blocks: blocks, build: b}
	for i := range blocks {
		blocks[i].fields = s.fields(blocks[i].Value, keys...)
	}
	return s
}
