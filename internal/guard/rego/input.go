package rego

import (
	"path"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/sandboxfs/sandboxfs/groups"
)

const hookEvent = "PreToolUse"

// toolNames gives the harness's tool that the rules see for an operation. Any other operation is a Write.
var toolNames = map[groups.Op]string{
	groups.Read: "Read", groups.Inspect: "Read", groups.Copy: "Read",
	groups.List: "Glob", groups.Grep: "Grep",
	groups.Edit: "Edit", groups.Append: "Edit",
}

func item(key string, value *ast.Term) [2]*ast.Term { return ast.Item(ast.InternedTerm(key), value) }

// Folders are the absolute paths that the input of every check has.
type Folders struct {
	// Dir is input.cwd. The path of a check is relative to it.
	Dir string
	// Repository is input.repo_root, which is left out if this is "".
	Repository string
}

// inputOf builds the input for a check, in the form of a tool call.
func inputOf(folders Folders, session, name string, op groups.Op) ast.Value {
	tool, special := toolNames[op]
	if !special {
		tool = "Write"
	}
	input := ast.NewObject(
		item("hook_event", ast.StringTerm(hookEvent)),
		item("tool_name", ast.StringTerm(tool)),
		item("tool_input", ast.ObjectTerm(item("file_path", ast.StringTerm(path.Join(folders.Dir, name))))),
		item("session_id", ast.StringTerm(session)),
		item("cwd", ast.StringTerm(folders.Dir)),
		item("sandboxfs", describe(name, op)),
	)
	if folders.Repository != "" {
		input.Insert(ast.InternedTerm("repo_root"), ast.StringTerm(folders.Repository))
	}
	return input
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
var pathFree = [][]string{
	{"hook_event"}, {"tool_name"}, {"session_id"}, {"cwd"}, {"repo_root"}, {binariesField}, {"sandboxfs", "groups"}, {"sandboxfs", "tools"},
}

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
