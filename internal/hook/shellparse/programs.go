package shellparse

import (
	"cmp"
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// recordProgram adds a command's program to Line.Programs, unless it is there.
func (r *reader) recordProgram(c command) {
	name := path.Base(cmp.Or(c.words[0].lookedUp, c.words[0].text))
	name = strings.ReplaceAll(name, unknown, "${_}")
	if !r.programs[name] {
		r.programs[name] = true
		r.Programs = append(r.Programs, name)
	}
}

// lookedUpProgram returns NAME for a word that is only $(which NAME), $(command -v NAME) or $(type -p NAME), and otherwise "".
func lookedUpProgram(parts []syntax.WordPart) string {
	if len(parts) != 1 {
		return ""
	}
	if quoted, isQuoted := parts[0].(*syntax.DblQuoted); isQuoted {
		return lookedUpProgram(quoted.Parts)
	}
	substitution, isSubstitution := parts[0].(*syntax.CmdSubst)
	if !isSubstitution || len(substitution.Stmts) != 1 {
		return ""
	}
	call, isCall := substitution.Stmts[0].Cmd.(*syntax.CallExpr)
	if !isCall || len(call.Args) == 0 {
		return ""
	}
	last := len(call.Args) - 1
	var lookup []string
	for _, arg := range call.Args[:last] {
		lookup = append(lookup, arg.Lit())
	}
	switch strings.Join(lookup, " ") {
	case "which", "command -v", "type -p", "type -P":
		return call.Args[last].Lit()
	}
	return ""
}
