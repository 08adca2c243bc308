package mountplan

import (
	"errors"
	"slices"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/policy"
)

// inheritance maps refusals in the root to rules for a linked worktree's git directory.
// If the root's pipeline refuses one of a row's ops in .git, the git directory gets that row's deny rule.
var inheritance = []struct {
	ops                 []groups.Op
	deny, paths, except []string
	what, alternative   string
}{
	{
		ops: []groups.Op{groups.Read}, deny: []string{"read", "search"}, paths: []string{"**"},
		what: "be read", alternative: "ask to have '.git' allowed",
	},
	{
		ops: []groups.Op{groups.Create, groups.Edit}, deny: []string{"mutate-content", "mutate-structure"}, paths: []string{"**"},
		what: "be changed", alternative: "git status and git diff are right without their lock; for a commit, ask to have '.git' allowed",
	},
	{
		ops: []groups.Op{groups.Delete}, deny: []string{"delete"}, paths: []string{"{objects,refs,logs,reftable,packed-refs}/**"},
		except: []string{"**/*.lock", "objects/**/{tmp_*,.tmp-*}/**", "{refs,logs/refs}/stash"},
		what:   "lose any history", alternative: "leave it where it is; tidying can be done outside the sandbox",
	},
}

// inheritedRules returns the rules of inheritance that apply. It probes the root's pipeline with an object and a branch that no rule is likely to name.
func inheritedRules(root *guard.Pipeline) (rules []policy.Rule, err error) {
	refused := func(op groups.Op) bool {
		return slices.ContainsFunc([]string{".git/objects/00/00", ".git/refs/heads/00"}, func(path string) bool {
			return root.Decide(policy.Check{Path: path, Op: op}).Verdict != policy.Allow
		})
	}
	for _, row := range inheritance {
		if !slices.ContainsFunc(row.ops, refused) {
			continue
		}
		paths, err1 := patterns(row.paths...)
		except, err2 := patterns(row.except...)
		if err := errors.Join(err1, err2); err != nil {
			return nil, err
		}
		rules = append(rules, policy.Rule{
			Paths: paths, Except: except, Deny: groups.Of(row.deny...), Final: true, Source: "linked worktree",
			Reason:      "this is the root's git directory, and the policy or scope does not let '.git' " + row.what,
			Alternative: row.alternative,
		})
	}
	return rules, nil
}
