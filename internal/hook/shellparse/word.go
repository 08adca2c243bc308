package shellparse

import (
	"path"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// unknown is a placeholder for text that is known only at run time. No real argument can contain a zero byte.
const unknown = "\x00"

// word is an argument with its quoting removed.
type word struct {
	stream
	glob bool
	// lookedUp is NAME, if the word is $(which NAME) or the like.
	lookedUp string
}

func literal(text string) word { return word{stream: stream{text: text}} }

// quoting is a quoting context. Its value lists the characters that a backslash escapes there.
type quoting string

const (
	unquoted       quoting = "anything"
	doubleQuoted   quoting = "$`\\\""
	document       quoting = "$`\\"
	quotedDocument quoting = ""
)

// word removes the quoting from w, and analyzes any command substitutions in it.
func (r *reader) word(w *syntax.Word, q quoting) word {
	r.words++
	var b wordBuilder
	r.appendParts(&b, w.Parts, q)
	return word{stream: stream{b.String(), b.unseen}, glob: b.glob, lookedUp: lookedUpProgram(w.Parts)}
}

// wordBuilder accumulates the parts of one word.
type wordBuilder struct {
	strings.Builder
	glob, unseen bool
}

func (r *reader) appendParts(b *wordBuilder, parts []syntax.WordPart, q quoting) {
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			b.unescape(p.Value, q)
		case *syntax.SglQuoted:
			b.WriteString(singleQuoted(p))
		case *syntax.DblQuoted:
			r.appendParts(b, p.Parts, doubleQuoted)
		default:
			r.output = stream{}
			r.walk(part)
			startsPath := b.Len() == 0 || strings.HasSuffix(b.String(), "@")
			b.WriteString(expansion(part, startsPath))
			b.unseen = b.unseen || r.output.unseen
		}
	}
}

func (b *wordBuilder) unescape(text string, q quoting) {
	for i := 0; i < len(text); i++ {
		isBackslash := text[i] == '\\' && i+1 < len(text)
		if isBackslash && (q == unquoted || strings.IndexByte(string(q), text[i+1]) >= 0) {
			i++
		} else if q == unquoted && strings.IndexByte("*?[", text[i]) >= 0 {
			b.glob = true
		}
		b.WriteByte(text[i])
	}
}

// singleQuoted reads the escapes of $'…' as Go's, which are nearly the same.
func singleQuoted(q *syntax.SglQuoted) string {
	if q.Dollar {
		if text, err := strconv.Unquote(`"` + q.Value + `"`); err == nil {
			return text
		}
	}
	return q.Value
}

// expansion returns "~" for $HOME and "." for $PWD at the start of a path, also in the form ${HOME:?}. Anything else is unknown.
func expansion(part syntax.WordPart, startsPath bool) string {
	p, ok := part.(*syntax.ParamExp)
	if !ok || !startsPath || p.Param == nil {
		return unknown
	}
	transformsValue := p.Length || p.Excl || p.Repl != nil || p.Slice != nil
	hasOtherOperator := p.Exp != nil && p.Exp.Op != syntax.ErrorUnset && p.Exp.Op != syntax.ErrorUnsetOrNull
	if transformsValue || hasOtherOperator {
		return unknown
	}
	switch p.Param.Value {
	case "HOME":
		return "~"
	case "PWD":
		return "."
	}
	return unknown
}

// joined joins words into one line, with the variable ${_} in place of each unknown part.
func joined(words ...word) (all stream) {
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = strings.ReplaceAll(w.text, unknown, "${_}")
		all.unseen = all.unseen || w.unseen
	}
	all.text = strings.Join(texts, " ")
	return all
}

// maxPath is the kernel's PATH_MAX. A longer argument cannot be a path.
const maxPath = 4096

// resolve returns the path that name refers to after any cd, or unknown.
func (r *reader) resolve(name string) string {
	switch {
	case name == "" || len(name) > maxPath || strings.Contains(name, unknown):
		return unknown
	case path.IsAbs(name) || name[0] == '~' || r.dir == "":
		return name
	case r.dir == unknown || len(r.dir) > maxPath:
		return unknown
	}
	return r.dir + "/" + name
}
