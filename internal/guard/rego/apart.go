package rego

import (
	"fmt"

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
	var sets [][]*ast.Module
	var moved []*ast.Module
	for i, module := range modules {
		if !movable(module) {
			sets = append(sets, modules[i:i+1])
			continue
		}
		module.Package.Path = ast.MustParseRef(fmt.Sprint("data.added.file", i))
		moved = append(moved, module)
	}
	if moved != nil {
		sets = append(sets, append(moved, ast.MustParseModule("package agentjail\ncandidate contains r if data.added[_].candidate[r]")))
	}
	for _, set := range sets {
		program, err := compile(set, config)
		if err != nil {
			return nil, err
		}
		programs = append(programs, program)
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
