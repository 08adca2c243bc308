package shellparse

import (
	"path"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// unknown stands for what only running the line would tell. No argument can hold a zero byte.
const unknown = "\x00"

// word is an argument with its quoting removed.
type word struct {
	stream
	glob bool
}

func literal(text string) word { return word{stream: stream{text: text}} }

// quoting is where text stands, given as what a backslash escapes there.
type quoting string

const (
	unquoted       quoting = "anything"
	doubleQuoted   quoting = "$`\\\""
	document       quoting = "$`\\"
	quotedDocument quoting = ""
)

// word also follows the commands that are substituted into it.
func (r *reader) word(w *syntax.Word, q quoting) word {
	r.words++
	var b spelling
	r.spell(&b, w.Parts, q)
	return word{stream{b.String(), b.unseen}, b.glob}
}

type spelling struct {
	strings.Builder
	glob, unseen bool
}

func (r *reader) spell(b *spelling, parts []syntax.WordPart, q quoting) {
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			b.unescape(p.Value, q)
		case *syntax.SglQuoted:
			b.WriteString(singleQuoted(p))
		case *syntax.DblQuoted:
			r.spell(b, p.Parts, doubleQuoted)
		default:
			r.output = stream{}
			r.walk(part)
			b.WriteString(expansion(part, b.Len() == 0 || strings.HasSuffix(b.String(), "@")))
			b.unseen = b.unseen || r.output.unseen
		}
	}
}

func (b *spelling) unescape(text string, q quoting) {
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (q == unquoted || strings.IndexByte(string(q), text[i+1]) >= 0) {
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

// expansion knows the two variables with which paths begin, also in the cautious form ${HOME:?}.
func expansion(part syntax.WordPart, first bool) string {
	p, ok := part.(*syntax.ParamExp)
	if ok && first && p.Param != nil && !p.Length && !p.Excl && p.Repl == nil && p.Slice == nil &&
		(p.Exp == nil || p.Exp.Op == syntax.ErrorUnset || p.Exp.Op == syntax.ErrorUnsetOrNull) {
		switch p.Param.Value {
		case "HOME":
			return "~"
		case "PWD":
			return "."
		}
	}
	return unknown
}

// joined gives words as one line, with a variable in place of whatever is unknown.
func joined(words ...word) (all stream) {
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i], all.unseen = strings.ReplaceAll(w.text, unknown, "${_}"), all.unseen || w.unseen
	}
	all.text = strings.Join(texts, " ")
	return all
}

// maxPath is the kernel's limit, past which an argument is no path.
const maxPath = 4096

// place gives the path that a name means after any cd.
func (r *reader) place(name string) string {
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
