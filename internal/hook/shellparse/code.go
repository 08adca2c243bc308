package shellparse

import (
	"slices"
	"strings"
)

const (
	shells       = "sh bash dash ash zsh ksh"
	interpreters = "python perl ruby node php fish source ."
)

// code follows text that a shell would run.
func (r *reader) code(s stream) {
	if s.unseen {
		r.warn(runsUnseen)
	}
	r.script(strings.ReplaceAll(s.text, unknown, "${_}"))
}

func (r *reader) shell(c command) {
	defer func(dir string) { r.dir = dir }(r.dir)
	c.words = slices.DeleteFunc(slices.Clone(c.words), func(w word) bool { return among(w.text, "+e +x +u +v +m +H") })
	operands, _ := options{"oO", "rcfile init-file"}.skip(c.words[1:])
	own := command{words: c.words[:len(c.words)-len(operands)]}
	if i := slices.IndexFunc(c.words, func(w word) bool { return w.text == "-c" }); c.program() == "su" && i > 0 {
		own.words, operands = c.words[:i+1], c.words[i+1:]
	}
	switch {
	case own.has("n"): // it only checks the syntax
	case own.has("c") && len(operands) > 0:
		// A download that is only an argument within the script is not run.
		defer func(outer bool) { r.spliced = outer }(r.spliced)
		r.spliced = operands[0].unseen
		r.code(stream{text: operands[0].text})
	case own.has("s") || len(operands) == 0 || operands[0].text == "-":
		if c.networked {
			r.warn(opensShell)
		}
		input := r.input
		r.input = stream{}
		r.code(input)
	default:
		r.interpreter(c, operands)
	}
}

// interpreter takes the first operand for the program, and without one the input.
func (r *reader) interpreter(c command, operands []word) {
	fromInput := len(operands) == 0 || operands[0].text == "-" || operands[0].text == "/dev/stdin"
	own := c
	if len(operands) > 0 { // what follows is the program's
		own.words = c.words[:1+slices.Index(c.words[1:], operands[0])]
	}
	if fromInput && r.input.unseen && !own.has("cemp") || !fromInput && operands[0].unseen && operands[0].text == unknown {
		r.warn(runsUnseen)
	}
	r.arguments(c)
}

// find follows the commands that it would run on what it finds.
func (r *reader) find(c command) {
	start := 0
	for i, w := range c.words {
		switch {
		case start == 0 && among(w.text, "-exec -ok -execdir -okdir"):
			start = i + 1
		case start > 0 && (w.text == ";" || w.text == "+"):
			dir := r.dir
			if strings.HasSuffix(c.words[start-1].text, "dir") {
				r.dir = unknown
			}
			r.run(command{words: c.words[start:i]})
			start, r.dir = 0, dir
		}
	}
}
