package rego

import (
	"fmt"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
)

const binariesField = "command_binaries"

// suppliedFields are the keys that the input can have.
var suppliedFields = []string{
	"hook_event", "tool_name", "tool_input", "session_id", "cwd", "repo_root", binariesField, "sandboxfs",
	// These come from one harness or another, through the hook.
	"hook_event_name", "transcript_path", "permission_mode", "tool_use_id", "prompt_id", "agent_id", "agent_type", "effort",
	"turn_id", "model", "timestamp", "mcp_context", "original_request_name", "harness",
}

// sandboxfsFields are the keys of input.sandboxfs.
var sandboxfsFields = []string{"path", "groups", "tools"}

// checkFields warns of each field of the input that a compiled rule reads and nothing supplies.
// The keys of tool_input are not checked, since each tool has its own.
func (p *Program) checkFields(rule *ast.Rule) {
	ast.WalkTerms(rule, func(term *ast.Term) bool {
		ref, isRef := term.Value.(ast.Ref)
		if isRef && ref.HasPrefix(ast.InputRootRef) {
			p.checkKeys(term.Location, ref[1:])
		}
		if textOf(term) == binariesField {
			p.readsBinaries = true
		}
		return false
	})
	ast.WalkExprs(rule, func(expr *ast.Expr) bool {
		isLookup := expr.IsCall() && expr.Operator().Equal(ast.ObjectGet.Ref())
		if isLookup && isInput(rule, expr.Operand(0)) {
			p.checkKeys(expr.Location, keysOf(expr.Operand(1)))
		}
		return false
	})
}

// isInput reports whether an operand is the whole input. The compiler puts that in a variable before the call.
func isInput(rule *ast.Rule, operand *ast.Term) (found bool) {
	input := ast.NewTerm(ast.InputRootRef)
	ast.WalkExprs(rule, func(expr *ast.Expr) bool {
		if expr.IsEquality() && operand.Equal(expr.Operand(0)) && input.Equal(expr.Operand(1)) {
			found = true
		}
		return found
	})
	return found
}

// keysOf reads the second operand of object.get, which is one key or an array of them.
func keysOf(operand *ast.Term) (keys []*ast.Term) {
	path, isArray := operand.Value.(*ast.Array)
	if !isArray {
		return []*ast.Term{operand}
	}
	path.Foreach(func(key *ast.Term) { keys = append(keys, key) })
	return keys
}

// checkKeys checks a path of keys into the input.
func (p *Program) checkKeys(at *ast.Location, keys []*ast.Term) {
	if len(keys) > 0 {
		p.checkKey(at, "input.", textOf(keys[0]), suppliedFields)
	}
	if len(keys) > 1 && textOf(keys[0]) == "sandboxfs" {
		p.checkKey(at, "input.sandboxfs.", textOf(keys[1]), sandboxfsFields)
	}
}

// checkKey warns unless key is known, or is "", which stands for a key that is computed.
func (p *Program) checkKey(at *ast.Location, parent, key string, known []string) {
	if key == "" || slices.Contains(known, key) {
		return
	}
	hint := ""
	nearest := slices.IndexFunc(known, func(field string) bool { return strictyaml.Near(key, field) })
	if nearest >= 0 {
		hint = fmt.Sprintf("; did you mean %s?", quote.Single(known[nearest]))
	}
	p.warn(at, "%.100s is never supplied, so a rule that needs it never fires%s", quote.Single(parent+key), hint)
}
