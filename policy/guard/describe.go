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

// Guards names the guards, in the order in which they run.
func (p *Pipeline) Guards() (names []string) {
	for _, s := range p.stages {
		names = append(names, s.name)
	}
	return names
}

// Walk gives the decision of each guard that Decide would ask, which is up to the first deny.
func (p *Pipeline) Walk(c policy.Check) (steps []policy.Decision) {
	for i := range p.stages {
		alone := *p
		alone.stages = p.stages[i : i+1]
		if steps = append(steps, alone.Decide(c)); steps[i].Verdict == policy.Deny {
			break
		}
	}
	return steps
}
