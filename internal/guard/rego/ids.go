package rego

import (
	"github.com/open-policy-agent/opa/v1/ast"
)

// Rule is a place where a module spells out a candidate.
type Rule struct {
	// ID is "" if it is computed.
	ID     string
	Source string
}

// RulesIn gives the candidates that a file spells out. A file that cannot be parsed has none.
func RulesIn(file File) []Rule {
	module, err := parse(file)
	if err != nil {
		return nil
	}
	rules, _ := rulesOf(module) // a bad action does not change the ids
	return rules
}

// rulesOf finds the objects that have a rule_id, and refuses an action that is sure to fail.
func rulesOf(module *ast.Module) (rules []Rule, err error) {
	ast.WalkTerms(module, func(term *ast.Term) bool {
		object, ok := term.Value.(ast.Object)
		if !ok || object.Get(idKey) == nil {
			return false
		}
		if action, spelled := textAt(object, actionKey); spelled && err == nil {
			if _, bad := parseAction(action); bad != nil {
				err = mistake(object.Get(actionKey).Location, "%v", bad)
			}
		}
		id, _ := textAt(object, idKey)
		rules = append(rules, Rule{id, sourceOf(object.Get(idKey).Location)})
		return false
	})
	return rules, err
}

// refuseIdle returns an error for a compiled module that contributes to no candidate, as happens when that word is misspelled.
func refuseIdle(compiler *ast.Compiler, module *ast.Module) error {
	if isUsed(compiler, module) {
		return nil
	}
	return mistake(module.Package.Location,
		"this file adds nothing to the set candidate, and no other uses it; write candidate contains r if { … }, or leave it out")
}

// isUsed reports whether a module adds to the set candidate, or has a rule that another module depends on.
func isUsed(compiler *ast.Compiler, module *ast.Module) bool {
	for _, rule := range module.Rules {
		if nameOf(rule) == candidateSet {
			return true
		}
		for dependent := range compiler.Graph.Dependents(rule) {
			if dependent.(*ast.Rule).Module != module {
				return true
			}
		}
	}
	return false
}
