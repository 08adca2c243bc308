package rego

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
)

const (
	rulePackage  = "data.agentjail"
	candidateSet = "candidate"
)

// File is one module's text, with its name as messages show it.
type File struct {
	Name string
	Text []byte
}

func parseAll(files []File) (modules []*ast.Module, _ error) {
	for _, file := range files {
		module, err := parse(file)
		if err != nil {
			return nil, err
		}
		modules = append(modules, module)
	}
	return modules, nil
}

func fileOf(module *ast.Module) string { return module.Package.Location.File }

func sourceOf(at *ast.Location) string {
	if at == nil {
		return "Rego"
	}
	return fmt.Sprintf("%s:%d", at.File, at.Row)
}

// parse reads either version of the language, since agentjail has used both.
func parse(file File) (*ast.Module, error) {
	module, err := ast.ParseModuleWithOpts(file.Name, string(file.Text), ast.ParserOptions{RegoVersion: ast.RegoV1})
	if err != nil {
		var v0Err error
		module, v0Err = ast.ParseModuleWithOpts(file.Name, string(file.Text), ast.ParserOptions{RegoVersion: ast.RegoV0, AllFutureKeywords: true})
		if v0Err != nil {
			return nil, located(file.Name, err)
		}
	}
	ours := module.Package.Path.String() == rulePackage
	for _, rule := range module.Rules {
		switch {
		case nameOf(rule) != candidateSet:
			continue
		case !ours:
			return nil, mistake(module.Package.Location, "a candidate counts only in package agentjail; change this line to that")
		case !asSetRule(rule):
			return nil, mistake(rule.Location, "candidate is a set; write candidate contains r if { … }")
		}
	}
	return module, nil
}

func nameOf(rule *ast.Rule) string { return rule.Head.Ref()[0].String() }

// asSetRule reports whether a rule adds to a set. It first rewrites candidate[r] if { … },
// which Rego reads as a key of an object, into the set member that its author meant.
func asSetRule(rule *ast.Rule) bool {
	head := rule.Head
	ref := rule.Head.Ref()
	valueIsTrue := head.Value != nil && head.Value.Equal(ast.BooleanTerm(true))
	if len(ref) == 2 && rule.Else == nil && valueIsTrue {
		head.Name = candidateSet
		head.Reference = ref[:1]
		head.Key = ref[1]
		head.Value = nil
	}
	return len(head.Ref()) == 1 && head.RuleKind() == ast.MultiValue
}

func mistake(at *ast.Location, format string, args ...any) error {
	return &strictyaml.Error{File: at.File, Line: at.Row, Column: at.Col, Message: fmt.Sprintf(format, args...)}
}

// located gives the first of OPA's errors in the form of a policy's own.
func located(name string, err error) error {
	first, ok := errors.AsType[*ast.Error](err)
	if all, several := errors.AsType[ast.Errors](err); several {
		first = all[0]
		ok = true
	}
	if !ok || first.Location == nil || first.Location.Row == 0 {
		return &strictyaml.Error{File: name, Line: 1, Column: 1, Message: "bad Rego: " + err.Error()}
	}
	function, undefined := strings.CutPrefix(first.Message, "undefined function ")
	builtin := ast.BuiltinMap[function]
	if undefined && builtin != nil && varies(builtin) {
		return mistake(first.Location, "%s is not available, as a rule has no network and its answer may not vary; put what it needs under config", function)
	}
	if first.Code == ast.RecursionErr && strings.Contains(first.Message, rulePackage+".config ") {
		return mistake(first.Location, "a rule called config would hide %s.config; give it another name", rulePackage)
	}
	return mistake(first.Location, "bad Rego: %s", first.Message)
}

// varies reports whether a built-in can answer differently for the same arguments.
// OPA does not mark those that follow a schema's references, or compare a certificate with the clock.
func varies(b *ast.Builtin) bool {
	return b.Nondeterministic || strings.HasPrefix(b.Name, "crypto.x509.parse_and_verify") ||
		slices.Contains([]string{"json.match_schema", "json.verify_schema", "io.jwt.decode_verify"}, b.Name)
}
