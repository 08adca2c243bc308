package rego

import (
	"fmt"

	"github.com/open-policy-agent/opa/v1/ast"
)

// CompileApart compiles files so that none can see another's helpers. Rego joins those that
// share a name, by which one file could switch another's deny off.
//
// Each program costs an evaluation of its own. So most files are given a package each within one,
// and only one that may name its own package is left in it, and compiled alone.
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

// movable reports whether a module of candidates means the same in another package: under data it reads
// only the config, adds nothing to that, and does not ask for its own metadata.
func movable(module *ast.Module) bool {
	config, within := ast.MustParseRef(rulePackage+".config"), module.Package.Path.String() == rulePackage
	metadata := ast.MustParseRef("rego.metadata")
	check := func(ref ast.Ref) bool {
		within = within && (!ref[0].Equal(ast.DefaultRootDocument) || ref.HasPrefix(config)) && !ref.HasPrefix(metadata)
		return false
	}
	for _, item := range module.Imports {
		ast.WalkRefs(item, check)
	}
	for _, rule := range module.Rules {
		ast.WalkRefs(rule, check)
		for _, term := range rule.Head.Ref() { // which that walk leaves out
			ast.WalkRefs(term, check)
		}
		within = within && nameOf(rule) != "config"
	}
	return within
}
