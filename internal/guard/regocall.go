package guard

import (
	"fmt"
	"slices"
	"time"

	"github.com/sandboxfs/sandboxfs/policy"
)

// callTimeLimit bounds all the evaluations for one call, which has an input for each of its files.
const callTimeLimit = 10 * time.Second

var errCallTimedOut = fmt.Errorf("the Rego rules took more than %v for the call; make the change in smaller parts", callTimeLimit)

// judgeCall picks among the candidates for every form of a call.
// A candidate can loosen the default only if a form that may allow has a candidate for each of its inputs.
func (g *regoRules) judgeCall(call *Call) policy.Decision {
	forms, err := formsOf(call)
	if err != nil {
		return failed(RulesName, err)
	}
	deadline := time.Now().Add(callTimeLimit)
	var candidates []policy.Decision
	replacesDefault := false
	for _, form := range forms {
		eachHasCandidate := true
		for input := range form.inputs {
			if time.Now().After(deadline) {
				return failed(RulesName, errCallTimedOut)
			}
			fresh, hasCandidate, err := g.candidatesFor(input)
			if err != nil {
				return failed(RulesName, err)
			}
			candidates = append(candidates, fresh...)
			eachHasCandidate = eachHasCandidate && hasCandidate
		}
		if form.mayAllow && eachHasCandidate {
			replacesDefault = true
		}
	}

	r := resolver{winner: allow, ceiling: policy.Allow}
	if !call.ByPath && g.byDefault {
		r.winner = policy.Decision{Verdict: g.fallback, Reason: fmt.Sprintf("default policy is %s — no rule allows this", g.fallback)}
	}
	if !replacesDefault {
		r.ceiling = r.winner.Verdict
	}
	for _, candidate := range candidates {
		r.offer(candidate)
	}
	return r.winner
}

// candidatesFor returns the enabled candidates for one input, and whether there is any.
//
// It leaves out of fresh the candidates that the input's path alone produces. They have been judged as on the mount,
// which asks for approval itself, and never asks about a listing.
func (g *regoRules) candidatesFor(input callInput) (fresh []policy.Decision, hasCandidate bool, err error) {
	event := input.event
	var subject policy.Check
	if input.subject != nil {
		subject = *input.subject
		subject.Path = fromStart(g.start, subject.Path)
		event = event.WithSubject(subject)
	}
	for _, p := range g.programs {
		candidates, err := p.OnCall(event)
		if err != nil {
			return nil, false, err
		}
		var ofPath []policy.Decision
		if input.subject != nil {
			ofPath, err = p.checks.Candidates(subject)
		}
		if err != nil {
			return nil, false, err
		}
		for _, candidate := range candidates {
			if !g.isEnabled(candidate) {
				continue
			}
			hasCandidate = true
			isSame := func(d policy.Decision) bool { return d.RuleID == candidate.RuleID && d.Verdict == candidate.Verdict }
			if !slices.ContainsFunc(ofPath, isSame) {
				fresh = append(fresh, candidate)
			}
		}
	}
	return fresh, hasCandidate, nil
}
