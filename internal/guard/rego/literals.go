package rego

import "github.com/open-policy-agent/opa/v1/ast"

// literalFinder follows a term of a compiled rule back to the literals that it can stand for. It follows variables,
// the values of other rules, and members of collections. It does not follow a function's arguments or result.
type literalFinder struct {
	compiler *ast.Compiler
	// visited ends a cycle, such as x = y.
	visited map[*ast.Term]bool
}

func literalsOf(compiler *ast.Compiler, rule *ast.Rule, term *ast.Term) []*ast.Term {
	finder := literalFinder{compiler: compiler, visited: map[*ast.Term]bool{}}
	return finder.follow(rule, term)
}

func (f literalFinder) follow(rule *ast.Rule, term *ast.Term) []*ast.Term {
	if term == nil || f.visited[term] {
		return nil
	}
	f.visited[term] = true
	switch value := term.Value.(type) {
	case ast.Var:
		return f.followVariable(rule, term)
	case ast.Ref:
		if value[0].Equal(ast.DefaultRootDocument) {
			return f.followRules(value)
		}
		return membersAt(f.follow(rule, value[0]), value[1:])
	}
	return []*ast.Term{term}
}

func (f literalFinder) followVariable(rule *ast.Rule, variable *ast.Term) (found []*ast.Term) {
	ast.WalkExprs(rule, func(expr *ast.Expr) bool {
		if !expr.IsEquality() || expr.Negated {
			return false
		}
		if variable.Equal(expr.Operand(0)) {
			found = append(found, f.follow(rule, expr.Operand(1))...)
		} else if variable.Equal(expr.Operand(1)) {
			found = append(found, f.follow(rule, expr.Operand(0))...)
		}
		return false
	})
	return found
}

func (f literalFinder) followRules(ref ast.Ref) (found []*ast.Term) {
	for _, rule := range f.compiler.GetRulesForVirtualDocument(ref.GroundPrefix()) {
		name := rule.Ref()
		if !ref.HasPrefix(name) {
			continue
		}
		values := f.follow(rule, rule.Head.Value)
		if rule.Head.RuleKind() == ast.MultiValue {
			values = []*ast.Term{ast.SetTerm(f.follow(rule, rule.Head.Key)...)}
		}
		found = append(found, membersAt(values, ref[len(name):])...)
	}
	return found
}

// membersAt indexes each value by the keys in turn. A key that is a variable selects every member.
func membersAt(values, keys []*ast.Term) []*ast.Term {
	for _, key := range keys {
		var selected []*ast.Term
		visit := func(index, member *ast.Term) {
			if !key.IsGround() || key.Equal(index) {
				selected = append(selected, member)
			}
		}
		for _, value := range values {
			switch collection := value.Value.(type) {
			case ast.Object:
				collection.Foreach(visit)
			case ast.Set:
				collection.Foreach(func(member *ast.Term) { visit(member, member) })
			case *ast.Array:
				for i := range collection.Len() {
					visit(ast.InternedTerm(i), collection.Elem(i))
				}
			}
		}
		values = selected
	}
	return values
}
