package guard

import "github.com/sandboxfs/sandboxfs/policy"

// GuardRule is a rule, and the guard that holds it.
type GuardRule struct {
	Guard string
	policy.Rule
}

// Beneath gives every guard's rules that can apply beneath a folder, in the pipeline's order.
func (p *Pipeline) Beneath(dir string) (all []GuardRule) {
	p.anyRules(func(guard string, rules *policy.Rules) bool {
		for _, rule := range rules.Beneath(dir) {
			all = append(all, GuardRule{guard, rule})
		}
		return false
	})
	return all
}
