package shellparse

import (
	"slices"
	"strings"
)

const (
	shells       = "sh bash dash ash zsh ksh"
	interpreters = "python perl ruby node php fish source ."
)

// readCode analyzes text that a shell would run.
func (r *reader) readCode(s stream) {
	if s.unseen {
		r.warn(runsUnseen)
	}
	r.readScript(strings.ReplaceAll(s.text, unknown, "${_}"))
}

// runShell analyzes a call of a shell or su. The script comes from -c, standard input or a file.
func (r *reader) runShell(c command) {
	defer func(dir string) { r.dir = dir }(r.dir)
	c.words = slices.DeleteFunc(slices.Clone(c.words), func(w word) bool { return among(w.text, "+e +x +u +v +m +H") })
	operands, _ := options{"oO", "rcfile init-file"}.skip(c.words[1:])
	flags := command{words: c.words[:len(c.words)-len(operands)]}
	dashC := slices.IndexFunc(c.words, func(w word) bool { return w.text == "-c" })
	if c.program() == "su" && dashC > 0 {
		flags.words = c.words[:dashC+1]
		operands = c.words[dashC+1:]
	}
	switch {
	case flags.has("n"): // the shell only checks the syntax
	case flags.has("c") && len(operands) > 0:
		// A download substituted into the script is dangerous only where it stands as a command, which start checks.
		defer func(outer bool) { r.spliced = outer }(r.spliced)
		r.spliced = operands[0].unseen
		r.readCode(stream{text: operands[0].text})
	case flags.has("s") || len(operands) == 0 || operands[0].text == "-":
		if c.networked {
			r.warn(opensShell)
		}
		input := r.input
		r.input = stream{}
		r.readCode(input)
	default:
		r.runInterpreter(c, operands)
	}
}

// runInterpreter warns if the script was downloaded or decoded. The script is the first operand, or else standard input.
func (r *reader) runInterpreter(c command, operands []word) {
	fromInput := len(operands) == 0 || operands[0].text == "-" || operands[0].text == "/dev/stdin"
	own := c
	if len(operands) > 0 { // later arguments belong to the script
		own.words = c.words[:1+slices.Index(c.words[1:], operands[0])]
	}
	inputIsUnseen := fromInput && r.input.unseen && !own.has("cemp")
	fileIsUnseen := !fromInput && operands[0].unseen && operands[0].text == unknown
	if inputIsUnseen || fileIsUnseen {
		r.warn(runsUnseen)
	}
	r.recordArguments(c)
}

// runFind analyzes the commands that find would run through -exec and similar actions.
func (r *reader) runFind(c command) {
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
			start = 0
			r.dir = dir
		}
	}
}
