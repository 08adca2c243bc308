package rego

import (
	"fmt"

	"github.com/open-policy-agent/opa/v1/ast"
)

// Rule is a place where a module spells out a candidate.
type Rule struct {
	// ID is "" if it is computed.
	ID     string
	Source string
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
		at := object.Get(idKey).Location
		rules = append(rules, Rule{id, fmt.Sprintf("%s:%d", at.File, at.Row)})
		return false
	})
	return rules, err
}

// refuseIdle returns an error for a module that contributes to no candidate, as happens when that word is misspelled.
func refuseIdle(compiler *ast.Compiler, parsed []*ast.Module) error {
	for _, original := range parsed {
		module := compiler.Modules[fileOf(original)]
		if !isUsed(compiler, module) {
			return mistake(module.Package.Location,
				"this file adds nothing to the set candidate, and no other uses it; write candidate contains r if { … }, or leave it out")
		}
	}
	return nil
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
