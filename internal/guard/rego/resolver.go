package rego

import (
	"github.com/open-policy-agent/opa/v1/ast"
)

// decisionRule returns a module's first rule for data.agentjail.decision, or nil.
// In agentjail, one file called the resolver defines that rule, to pick among the candidates.
func decisionRule(module *ast.Module) *ast.Rule {
	if module.Package.Path.String() != rulePackage {
		return nil
	}
	for _, rule := range module.Rules {
		if nameOf(rule) == "decision" {
			return rule
		}
	}
	return nil
}

func refuseDecision(rule *ast.Rule) error {
	return mistake(rule.Location, "only the resolver defines decision; add an object to the set candidate instead")
}

// checkResolver accepts a compiled module that defines decision, if all that it does is to pick among the candidates.
// Nothing evaluates decision, so a module that judged the input there would lose its denials.
func (p *Program) checkResolver(module *ast.Module, decision *ast.Rule) error {
	readsCandidates := false
	for _, rule := range module.Rules {
		if nameOf(rule) == candidateSet || readsInput(rule) {
			return refuseDecision(decision)
		}
		for node := range p.compiler.Graph.Dependencies(rule) {
			dependency := node.(*ast.Rule)
			if nameOf(dependency) == candidateSet {
				readsCandidates = true
			} else if dependency.Module != module {
				return refuseDecision(decision)
			}
		}
	}
	if !readsCandidates {
		return refuseDecision(decision)
	}
	p.warn(decision.Location, "this resolver is not run; the strictest candidate wins, and with none the policy's default decides")
	return nil
}

func readsInput(rule *ast.Rule) (found bool) {
	ast.WalkRefs(rule, func(ref ast.Ref) bool {
		found = found || ref.HasPrefix(ast.InputRootRef)
		return found
	})
	return found
}
