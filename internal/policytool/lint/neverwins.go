package lint

import (
	"slices"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/policy"
)

// neverWins warns about a pattern on which a group or tool that the rule lists never gets the rule's verdict. Losing to
// another rule with the same verdict is harmless, and is not reported.
func (l *linter) neverWins(rule *policy.Rule) []Finding {
	for i := range rule.Paths {
		p := &rule.Paths[i]
		example := l.exampleOf(p)
		if l.excepted(rule, example) {
			if slices.ContainsFunc(rule.Except, func(e index.Pattern) bool { return e.Covers(*p) }) {
				return []Finding{l.warning("never-wins", rule, example, firstOp(rule), "narrow the exception, or remove the pattern",
					"%s can never win: the rule's own except covers all of it", quote.Single(p.Written()))}
			}
			continue
		}
		for verdict, names := range []groups.Set{policy.Deny: rule.Deny, policy.Ask: rule.Ask, policy.Allow: rule.Allow} {
			if f := l.overruled(rule, p, example, policy.Verdict(verdict), names); f != nil {
				return f
			}
		}
	}
	return nil
}

// overruled returns a warning if any of names, the rule's list for the verdict wanted, gets another verdict on every
// path that p matches.
func (l *linter) overruled(rule *policy.Rule, p *index.Pattern, example string, wanted policy.Verdict, names groups.Set) []Finding {
	region := *p
	if p.Names(example) && l.isFile(example) {
		region = index.Literal(example) // nothing lies beneath a file
	}
	// effective collects the names that may get the wanted verdict on some path.
	var effective groups.Set
	partly := false
	for _, op := range operations {
		if op.Names()&names&^effective == 0 {
			continue
		}
		d := l.decide(example, op)
		// The scope is the session's, and no mistake in the policy.
		if d.Verdict != wanted && d.Guard != guard.ScopeName {
			if covers, excepts := l.prevails(d, op, &region); covers {
				partly = partly || excepts
				continue
			}
		}
		effective |= op.Names()
	}
	lost := names.Among(groups.All &^ effective)
	if lost == 0 {
		return nil
	}
	op := operations[slices.IndexFunc(operations, func(op groups.Op) bool { return op.Names()&lost != 0 })]
	d := l.decide(example, op)
	winner := l.describeDecider(d)
	caveat := ""
	if partly {
		caveat = ", save for its exceptions"
	}
	if decidedBy(d, rule) && d.Rule == p.String() {
		winner = "another list on the same line"
		caveat = ""
	}
	return []Finding{l.warning("never-wins", rule, example, op, fixOverruled(d),
		"%s: [%s] can never win on %s: %s overrules it%s", wanted, lost, quote.Single(p.Written()), winner, caveat)}
}

// prevails reports whether the clause that made d covers every path in region, and whether that clause's exceptions may
// overlap region. A clause has the same rank on every path, so if it wins on one path that it covers, it wins on all.
func (l *linter) prevails(d policy.Decision, op groups.Op, region *index.Pattern) (covers, excepts bool) {
	for _, c := range l.clauses[originOf(d.Guard, d.Source, d.Rule)] {
		if verdict, has := c.Opinion(op); has && verdict == d.Verdict && c.pattern.Covers(*region) {
			return true, slices.ContainsFunc(c.Except, func(e index.Pattern) bool {
				_, overlaps := e.Overlap(region)
				return overlaps
			})
		}
	}
	return false, false
}

func fixOverruled(d policy.Decision) string {
	switch d.Guard {
	case guard.RulesName:
		return "remove one of the two, or put the path under except in the one that should give way"
	case guard.ForbiddenPathName:
		return "list the path under exceptions for forbidden_path, and run 'sandboxfs trust'"
	}
	return "remove it: no rule undoes this guard's refusal"
}

// firstOp is an operation that the rule has an opinion on.
func firstOp(rule *policy.Rule) groups.Op {
	for _, op := range operations {
		if _, has := rule.Opinion(op); has {
			return op
		}
	}
	return groups.Read
}
