package shellparse

import (
	"slices"
	"strings"
)

// wrapper is a program that runs the command after its own options and operands.
type wrapper struct {
	options
	operands int
}

var wrappers = map[string]wrapper{
	"sudo":    {options: options{"CDghpRrTtUu", "user group chdir host prompt"}},
	"doas":    {options: options{"Cu", ""}},
	"env":     {options: options{"Cu", "chdir unset"}},
	"xargs":   {options: options{"adEILnPs", "arg-file delimiter max-args max-procs"}},
	"nice":    {options: options{"n", "adjustment"}},
	"ionice":  {options: options{"cn", "class classdata"}},
	"stdbuf":  {options: options{"eio", ""}},
	"time":    {options: options{"fo", "format output"}},
	"exec":    {options: options{"a", ""}},
	"timeout": {options{"ks", "kill-after signal"}, 1},
	"nohup":   {}, "setsid": {}, "command": {}, "builtin": {}, "busybox": {},
}

// maxWrappers bounds the copies of one command in Line.Commands.
const maxWrappers = 16

// run records a command, then unwraps programs such as sudo and env, and records each inner command too.
func (r *reader) run(c command) {
	for layers := 0; len(c.words) > 0; layers++ {
		if layers == maxWrappers {
			r.fail(errTooDeep)
			return
		}
		text := joined(slices.Concat([]word{literal(c.program())}, c.words[1:])...).text
		if !r.countText(text) {
			return
		}
		r.Commands = append(r.Commands, text)
		r.recordProgram(c)
		w, wraps := wrappers[c.program()]
		if !wraps {
			r.start(c)
			return
		}
		own, inner := w.split(c)
		switch name := c.program(); {
		case name == "command" && own.has("vV"):
			return
		case name == "env" && own.has("S", "split-string"):
			r.readCode(joined(inner...))
			return
		case name == "env" && own.has("C", "chdir"), name == "sudo" && own.has("Di", "chdir", "login"):
			defer func(dir string) { r.dir = dir }(r.dir)
			r.dir = unknown
		case name == "sudo" && len(inner) == 0:
			inner = []word{literal("sh")}
		case name == "xargs" && len(inner) > 0:
			inner = r.withInput(inner)
		}
		c.words = inner
	}
}

// split separates a wrapper's own words from the command that it runs.
func (w wrapper) split(c command) (own command, inner []word) {
	inner, _ = w.skip(c.words[1:])
	inner = inner[min(w.operands, len(inner)):]
	own.words = c.words[:len(c.words)-len(inner)]
	for len(inner) > 0 && isAssignment(inner[0].text) {
		inner = inner[1:]
	}
	return own, inner
}

func isAssignment(text string) bool {
	name, _, found := strings.Cut(text, "=")
	return found && !strings.ContainsAny(name, " /")
}

// withInput adds the arguments that xargs would read.
func (r *reader) withInput(words []word) []word {
	words = slices.Clip(words)
	for field := range strings.FieldsSeq(r.input.text) {
		r.words++
		if r.words > maxWords {
			break
		}
		words = append(words, literal(field))
	}
	r.input.text = ""
	return words
}

// start analyzes a command that has no wrappers left, and sets r.output to what is known of its output.
func (r *reader) start(c command) {
	r.warn(r.danger(c))
	if among(c.program(), revealing) || among(c.program(), relaying) {
		r.reveal(c.source)
	}
	output := stream{unseen: r.input.unseen || fetches(c)}
	name := c.program()
	operands := c.operands(options{})
	isSplicedCommand := r.spliced && len(c.words) == 1
	switch {
	case name == unknown && (isSplicedCommand || c.words[0].unseen):
		r.warn(runsUnseen)
	case among(name, "cd pushd popd"):
		r.changeDir(name, operands)
	case name == "echo":
		said, _ := options{}.skip(c.words[1:])
		output = joined(said...)
	case name == "cat" && len(operands) == 0:
		output = r.input
	case name == "eval":
		r.readCode(joined(c.words[1:]...))
	case name == "find":
		r.runFind(c)
	case among(name, shells) || name == "su":
		r.runShell(c)
	case among(name, interpreters), strings.TrimRight(name, "0123456789.") == "python":
		r.runInterpreter(c, operands)
	default:
		r.recordArguments(c)
	}
	r.output = output
}

func (r *reader) changeDir(name string, operands []word) {
	switch {
	case name == "cd" && len(operands) == 0:
		r.dir = "~"
	case name == "popd" || len(operands) == 0 || operands[0].text == "-" || operands[0].glob:
		r.dir = unknown
	default:
		r.dir = r.resolve(operands[0].text)
	}
}
