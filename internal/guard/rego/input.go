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

// toolNames gives the harness's tool that the rules see for an operation. Any other operation is a Write.
var toolNames = map[groups.Op]string{
	groups.Read: "Read", groups.Inspect: "Read", groups.Copy: "Read",
	groups.List: "Glob", groups.Grep: "Grep",
	groups.Edit: "Edit", groups.Append: "Edit",
}

func item(key string, value *ast.Term) [2]*ast.Term { return ast.Item(ast.InternedTerm(key), value) }

// inputOf builds the input for a check, in the form of a tool call.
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

// describe builds input.sandboxfs.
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

// pathFree are the parts of the input that are the same for every path.
var pathFree = [][]string{{"hook_event"}, {"tool_name"}, {"session_id"}, {"cwd"}, {"sandboxfs", "groups"}, {"sandboxfs", "tools"}}

// mayReadPath reports whether a reference may read the path. It returns false only if that is impossible.
func mayReadPath(ref ast.Ref) bool {
	if !ref[0].Equal(ast.InputRootDocument) {
		return false
	}
	isKey := func(key string, term *ast.Term) bool { return term.Equal(ast.StringTerm(key)) }
	for _, keys := range pathFree {
		if len(ref) > len(keys) && slices.EqualFunc(keys, ref[1:len(keys)+1], isKey) {
			return false
		}
	}
	return true
}

// Call is a harness's event, in each form in which the rules see it.
type Call []ast.Value

// ReadCall parses a harness's event. It adds hook_event, which agentjail's rules expect, and input.sandboxfs if there is a subject.
// A shell tool with another name is also presented as Bash, so that a rule about command lines holds in every harness.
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
	name := ast.StringTerm("tool_name")
	bash := ast.StringTerm("Bash")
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
