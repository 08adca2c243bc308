package shellparse

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/sandboxfs/sandboxfs/groups"
)

var redirections = map[syntax.RedirOperator]groups.Op{
	syntax.RdrIn: groups.Read, syntax.RdrOut: groups.Edit, syntax.RdrClob: groups.Edit, syntax.RdrAll: groups.Edit,
	syntax.RdrInOut: groups.Edit, syntax.DplOut: groups.Edit, syntax.AppOut: groups.Append, syntax.AppAll: groups.Append,
}

// walk visits every branch of the syntax tree, in source order.
func (r *reader) walk(top syntax.Node) {
	syntax.Walk(top, func(node syntax.Node) bool {
		if node == nil { // Walk passes nil after the last child of a node
			r.depth--
			return false
		}
		r.depth++
		if r.depth > maxDepth {
			r.fail(errTooDeep)
		}
		if r.err == nil && r.visit(node) {
			return true
		}
		r.depth--
		return false
	})
}

// visit reports whether the node's children are still to be walked.
func (r *reader) visit(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.Stmt:
		r.statement(n)
	case *syntax.Subshell:
		r.subshell(n.Stmts...)
	case *syntax.CmdSubst:
		r.subshell(n.Stmts...)
	case *syntax.ProcSubst:
		r.subshell(n.Stmts...)
	case *syntax.FuncDecl:
		r.function(n)
	case *syntax.IfClause:
		r.walkAll(n.Cond...)
		r.walkBranch(n.Then...)
		if n.Else != nil {
			r.walk(n.Else)
		}
	case *syntax.CaseItem:
		for _, pattern := range n.Patterns {
			r.walk(pattern)
		}
		r.walkBranch(n.Stmts...)
	case *syntax.BinaryCmd:
		if n.Op == syntax.OrStmt {
			r.walk(n.X)
			r.walkBranch(n.Y)
			return false
		}
		if !isPipe(n) {
			return true
		}
		r.subshell(n.X)
		r.input = r.output // the enclosing statement restores r.input
		r.subshell(n.Y)
	default:
		return true
	}
	return false
}

func isPipe(c *syntax.BinaryCmd) bool { return c.Op == syntax.Pipe || c.Op == syntax.PipeAll }

func (r *reader) walkAll(statements ...*syntax.Stmt) {
	for _, s := range statements {
		r.walk(s)
	}
}

func (r *reader) subshell(statements ...*syntax.Stmt) {
	dir := r.dir
	r.walkAll(statements...)
	r.dir = dir
}

// walkBranch walks statements that may or may not run. If they contain a cd, the directory is unknown afterwards.
func (r *reader) walkBranch(statements ...*syntax.Stmt) {
	dir := r.dir
	r.walkAll(statements...)
	if r.dir != dir {
		r.dir = unknown
	}
}

// function walks a function's body, and warns of a fork bomb: a function that pipes itself into itself.
func (r *reader) function(f *syntax.FuncDecl) {
	if body, ok := f.Body.Cmd.(*syntax.Block); ok && f.Name != nil {
		for _, s := range body.Stmts {
			pipe, ok := s.Cmd.(*syntax.BinaryCmd)
			if !ok || !isPipe(pipe) {
				continue
			}
			if calls(pipe.X, f.Name.Value) && calls(pipe.Y, f.Name.Value) {
				r.warn("start processes without end")
			}
		}
	}
	r.subshell(f.Body)
}

func calls(s *syntax.Stmt, name string) bool {
	call, ok := s.Cmd.(*syntax.CallExpr)
	return ok && len(call.Args) > 0 && call.Args[0].Lit() == name
}

func (r *reader) statement(s *syntax.Stmt) {
	defer func(outer stream) { r.input = outer }(r.input)
	if s.Background {
		defer func(dir string) { r.dir = dir }(r.dir)
	}
	var c command
	for _, redirect := range s.Redirs {
		r.redirect(&c, redirect)
	}
	call, simple := s.Cmd.(*syntax.CallExpr)
	if !simple {
		if s.Cmd != nil {
			r.walk(s.Cmd)
		} else {
			r.reveal(c.source) // $(< file)
		}
		return
	}
	for _, assignment := range call.Assigns {
		r.walk(assignment)
	}
	for _, arg := range call.Args {
		c.words = append(c.words, r.word(arg, unquoted))
	}
	r.run(c)
}

func (r *reader) redirect(c *command, redirect *syntax.Redirect) {
	target := r.word(redirect.Word, unquoted)
	switch op, opens := redirections[redirect.Op]; {
	case redirect.Hdoc != nil && redirect.Word.Lit() == target.text:
		r.input = r.word(redirect.Hdoc, document).stream
	case redirect.Hdoc != nil:
		r.input = r.word(redirect.Hdoc, quotedDocument).stream
	case redirect.Op == syntax.WordHdoc:
		r.input = target.stream
	case redirect.Op == syntax.DplOut && strings.Trim(target.text, "0123456789-") == "": // duplicates or closes a file descriptor
	case opens:
		r.recordUse(target, op, "")
		if op == groups.Read {
			c.source = target
			r.input = stream{unseen: target.unseen}
		}
	}
	if strings.HasPrefix(target.text, "/dev/tcp/") || strings.HasPrefix(target.text, "/dev/udp/") {
		c.networked = true
	}
}
