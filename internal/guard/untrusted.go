package guard

import (
	"fmt"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/policy"
)

// refuseLoosening reports an untrusted allow or ask aimed at what the preset
// protects. Such a rule would have no effect, and its author should be told so on loading.
func refuseLoosening(p *policy.Policy) error {
	untrusted := func(r policy.Rule) bool { return r.Untrusted }
	if !slices.ContainsFunc(p.Rules, untrusted) {
		return nil
	}
	trusted := slices.DeleteFunc(slices.Clone(p.Rules), untrusted)
	preset := newPipeline(nil, stage{guard: defaultCredentials()}, stage{guard: newRules(trusted, policy.Allow)})
	for _, rule := range p.Rules {
		if !rule.Untrusted || rule.Allow|rule.Ask == 0 {
			continue
		}
		for _, pattern := range rule.Paths {
			path := pattern.Example()
			for _, op := range everyOp {
				verdict, _ := rule.Opinion(op)
				if verdict != policy.Deny && preset.Decide(policy.Check{Path: path, Op: op}).Verdict < verdict {
					return fmt.Errorf("%s: this rule would let through %s on %s, which the default preset refuses. %w",
						quote.Line(rule.Source), op.Tool(), quote.Single(path), policy.ErrMayOnlyNarrow)
				}
			}
		}
	}
	return nil
}
