package rego

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/policy"
)

// maxText bounds a candidate's id, reason and impact, which may quote a call of any size.
const maxText = 1000

var (
	actionKey = ast.StringTerm("action")
	idKey     = ast.StringTerm("rule_id")
	reasonKey = ast.StringTerm("reason")
	impactKey = ast.StringTerm("impact")
)

func textAt(object ast.Object, key *ast.Term) (string, bool) {
	if term := object.Get(key); term != nil {
		text, ok := term.Value.(ast.String)
		return string(text), ok
	}
	return "", false
}

func parseAction(text string) (policy.Verdict, error) {
	word, err := strictyaml.Choose("action", text, []string{"allow", "ask", "deny"})
	return map[string]policy.Verdict{"allow": policy.Allow, "ask": policy.Ask}[word], err
}

// decisionOf reads one member of the set candidate.
func (p *Program) decisionOf(member *ast.Term) (d policy.Decision, err error) {
	object, ok := member.Value.(ast.Object)
	if ok {
		d.RuleID, _ = textAt(object, idKey)
	}
	if d.RuleID == "" || len(d.RuleID) > maxText {
		return d, errors.New("a candidate is not an object with a rule_id")
	}
	action, _ := textAt(object, actionKey)
	d.Verdict, err = parseAction(action)
	if err != nil {
		return d, fmt.Errorf("the candidate %s has an %w", quote.Single(d.RuleID), err)
	}
	d.Source = p.sources[d.RuleID]
	if d.Allowed() {
		return d, nil
	}
	reason, _ := textAt(object, reasonKey)
	d.Rule = d.RuleID
	d.Reason = "rule " + quote.Single(d.RuleID) + ": " + cmp.Or(oneLine(reason), d.Verdict.String())
	if impact, _ := textAt(object, impactKey); impact != "" {
		d.Reason += " (" + oneLine(impact) + ")"
	}
	return d, nil
}

func oneLine(text string) string {
	if len(text) > maxText {
		text = text[:maxText] + "…"
	}
	return strings.Join(strings.Fields(text), " ")
}
