package rego

import (
	"fmt"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// CompileApart compiles files so that none can see another's helpers. Rego merges rules that
// share a name, so one file could otherwise switch off another's deny.
//
// Each program costs an evaluation of its own. So most files share one program, in which each is moved
// to a package of its own. A file that may refer to its package by name cannot be moved, and is compiled alone.
func CompileApart(files []File, config map[string]any) (programs []*Program, _ error) {
	modules, err := parseAll(files)
	if err != nil {
		return nil, err
	}
	var moved []*ast.Module
	for i, module := range modules {
		if decision := decisionRule(module); decision != nil {
			return nil, refuseDecision(decision)
		}
		if movable(module) {
			module.Package.Path = ast.MustParseRef(fmt.Sprint("data.added.file", i))
			moved = append(moved, module)
			continue
		}
		program, err := compile([]*ast.Module{module}, config)
		if err != nil {
			return nil, err
		}
		programs = append(programs, program)
	}
	shared, err := compileMoved(moved, config)
	return append(programs, shared...), err
}

// compileMoved compiles modules that each have a package under data.added, as one program if it can.
func compileMoved(moved []*ast.Module, config map[string]any) (programs []*Program, _ error) {
	if len(moved) == 0 {
		return nil, nil
	}
	collector := ast.MustParseModule("package agentjail\ncandidate contains r if data.added[_].candidate[r]")
	program, err := compile(append(slices.Clone(moved), collector), config)
	if err != nil {
		return nil, err
	}
	if len(moved) == 1 || len(program.patterns.rejected) == 0 {
		return []*Program{program}, nil
	}
	// A rejected pattern matches nothing anywhere in its program. In another file that computes the same text, it must still deny.
	for i := range moved {
		alone, err := compileMoved(moved[i:i+1], config)
		if err != nil {
			return nil, err
		}
		programs = append(programs, alone...)
	}
	return programs, nil
}

// movable reports whether a module of candidates would mean the same in another package. That is so if it
// reads nothing under data but the config, adds nothing to the config, and does not read its own metadata.
func movable(module *ast.Module) bool {
	config := ast.MustParseRef(rulePackage + ".config")
	metadata := ast.MustParseRef("rego.metadata")
	canMove := module.Package.Path.String() == rulePackage
	check := func(ref ast.Ref) bool {
		readsOtherData := ref[0].Equal(ast.DefaultRootDocument) && !ref.HasPrefix(config)
		if readsOtherData || ref.HasPrefix(metadata) {
			canMove = false
		}
		return false // keep walking
	}
	for _, item := range module.Imports {
		ast.WalkRefs(item, check)
	}
	for _, rule := range module.Rules {
		ast.WalkRefs(rule, check)
		// Walking a rule leaves out the terms of its head's reference.
		for _, term := range rule.Head.Ref() {
			ast.WalkRefs(term, check)
		}
		if nameOf(rule) == "config" {
			canMove = false
		}
	}
	return canMove
}
