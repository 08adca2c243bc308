package policy

import (
	"fmt"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// Rule is one entry of a policy's rules.
type Rule struct {
	Paths, Except    []index.Pattern
	Allow, Ask, Deny groups.Set
	// Whitelist says that the rule has an allow list, even an empty one.
	Whitelist   bool
	Hide, Final bool
	// Hold sends the changes that are allowed to a private copy. It has no part in any verdict.
	Hold                    bool
	ID, Reason, Alternative string
	// Source is the rule's file and line.
	Source string
	// Base is the folder that its patterns were written for, relative to the root.
	Base string
	// FromPreset says that the rule comes from a preset.
	FromPreset bool
}

// Decides reports whether the rule has an opinion on anything. One that only holds has none.
func (r *Rule) Decides() bool { return r.Whitelist || r.Hide || r.Ask|r.Deny != 0 }

// Opinion is the rule's verdict on an operation on a path that it covers, if it has one.
func (r *Rule) Opinion(op groups.Op) (Verdict, bool) {
	switch {
	case r.Hide:
		return Deny, true
	case op == groups.Stat:
		return Deny, false
	case r.Deny&op.DeniedBy() != 0:
		return Deny, true
	case r.Ask&op.Names() != 0:
		return Ask, true
	case r.Allow&op.AllowedBy() != 0:
		return Allow, true
	}
	return Deny, r.Whitelist
}

// decision builds the Decision for the rule's verdict on op. A rule without a reason of its own gets a generated one.
func (r *Rule) decision(pattern *index.Pattern, op groups.Op, verdict Verdict) Decision {
	d := Decision{Verdict: verdict, Hidden: r.Hide, Rule: pattern.String(), RuleID: r.ID, Source: r.Source}
	if verdict == Allow {
		return d
	}
	d.Reason = r.Reason
	d.Alternative = r.Alternative
	if d.Reason == "" {
		d.Reason = fmt.Sprintf("rule %s %s", quote.Single(pattern.Written()), r.describeRefusal(op, verdict))
	}
	return d
}

// describeRefusal says why the rule does not allow op, as the end of a sentence that starts with the rule's name.
func (r *Rule) describeRefusal(op groups.Op, verdict Verdict) string {
	switch {
	case r.Hide:
		return "hides it"
	case verdict == Ask:
		return "asks for approval of " + r.Ask.Among(op.Names()).String()
	case r.Deny&op.Names() != 0:
		return "denies " + r.Deny.Among(op.Names()).String()
	case r.Deny&op.DeniedBy() != 0:
		return "denies " + r.Deny.Among(op.DeniedBy()).String()
	case r.Allow == 0:
		return "allows nothing"
	}
	return "allows only " + r.Allow.String()
}
