package rego

import (
	"bytes"
	"errors"
	"path"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/policy"
)

const hookEvent = "PreToolUse"

// toolNames are the harness's tools that operations pass for. Every other is a Write.
var toolNames = map[groups.Op]string{
	groups.Read: "Read", groups.Inspect: "Read", groups.Copy: "Read",
	groups.List: "Glob", groups.Grep: "Grep",
	groups.Edit: "Edit", groups.Append: "Edit",
}

func item(key string, value *ast.Term) [2]*ast.Term { return ast.Item(ast.InternedTerm(key), value) }

// inputOf dresses a check as a tool call.
func inputOf(root, session, name string, op groups.Op) ast.Value {
	tool, special := toolNames[op]
	if !special {
		tool = "Write"
	}
	return ast.NewObject(
		item("hook_event", ast.StringTerm(hookEvent)), item("tool_name", ast.StringTerm(tool)),
		item("tool_input", ast.ObjectTerm(item("file_path", ast.StringTerm(path.Join(root, name))))),
		item("session_id", ast.StringTerm(session)), item("cwd", ast.StringTerm(root)), item("sandboxfs", describe(name, op)),
	)
}

// describe is input.sandboxfs.
func describe(name string, op groups.Op) *ast.Term {
	var groupNames, tools []*ast.Term
	for _, name := range op.Names().Names() {
		if name == op.Group() {
			groupNames = append(groupNames, ast.StringTerm(name))
		}
		if name != op.Group() || name == op.Tool() {
			tools = append(tools, ast.StringTerm(name))
		}
	}
	return ast.ObjectTerm(item("path", ast.StringTerm(name)), item("groups", ast.ArrayTerm(groupNames...)), item("tools", ast.ArrayTerm(tools...)))
}

// pathFree are the parts of that input which are the same for every path.
var pathFree = [][]string{{"hook_event"}, {"tool_name"}, {"session_id"}, {"cwd"}, {"sandboxfs", "groups"}, {"sandboxfs", "tools"}}

// mayReadPath is false only of a reference that surely leads elsewhere.
func mayReadPath(ref ast.Ref) bool {
	return ref[0].Equal(ast.InputRootDocument) && !slices.ContainsFunc(pathFree, func(keys []string) bool {
		return len(ref) > len(keys) && slices.EqualFunc(keys, ref[1:len(keys)+1], func(key string, term *ast.Term) bool { return term.Equal(ast.StringTerm(key)) })
	})
}

// Call is a harness's event, in each form in which the rules see it.
type Call []ast.Value

// ReadCall adds agentjail's name for the event's kind, and what the mount would say of subject, if there is one.
// A shell tool of another name is seen as Bash too, or a rule for command lines would hold under only one harness.
func ReadCall(event []byte, subject *policy.Check, isShell bool) (Call, error) {
	value, err := ast.ValueFromReader(bytes.NewReader(event))
	object, ok := value.(ast.Object)
	if !ok {
		return nil, errors.Join(errors.New("the call is not a JSON object"), err)
	}
	object.Insert(ast.StringTerm("hook_event"), ast.StringTerm(hookEvent))
	if subject != nil {
		object.Insert(ast.StringTerm("sandboxfs"), describe(subject.Path, subject.Op))
	}
	name, bash := ast.StringTerm("tool_name"), ast.StringTerm("Bash")
	if !isShell || bash.Equal(object.Get(name)) {
		return Call{object}, nil
	}
	renamed := object.Copy()
	renamed.Insert(name, bash)
	return Call{object, renamed}, nil
}

// OnCall gives the candidates for a call.
func (p *Program) OnCall(call Call) (all []policy.Decision, _ error) {
	for _, input := range call {
		candidates, err := p.evaluate(p.newQuery(input))
		if err != nil {
			return nil, err
		}
		all = append(all, candidates...)
	}
	return all, nil
}
