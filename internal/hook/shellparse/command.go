package shellparse

import (
	"path"
	"slices"
	"strings"
)

// command is a program with its arguments.
type command struct {
	words []word
	// networked says that one of its redirections is a connection.
	networked bool
	// source is the file that it is given as its input.
	source word
}

func (c command) program() string { return path.Base(c.words[0].text) }

// has reports whether one of these options is given, be it among others behind one dash.
func (c command) has(letters string, long ...string) bool {
	return slices.ContainsFunc(c.words[1:], func(w word) bool {
		if name, isLong := strings.CutPrefix(w.text, "--"); isLong {
			name, _, _ = strings.Cut(name, "=")
			return slices.Contains(long, name)
		}
		return isOption(w) && strings.ContainsAny(w.text, letters)
	})
}

func isOption(w word) bool { return len(w.text) > 1 && w.text[0] == '-' }

// options says which of a program's take the next word as their value.
type options struct{ letters, long string }

func (o options) takesValue(option string) bool {
	if name, isLong := strings.CutPrefix(option, "--"); isLong {
		return among(name, o.long)
	}
	return strings.IndexAny(option, o.letters) == len(option)-1
}

// alone gives a command with only its options, and without their values.
func (o options) alone(c command) command {
	own := command{words: c.words[:1:1]}
	for i := 1; i < len(c.words) && c.words[i].text != "--"; i++ {
		w := c.words[i]
		if !isOption(w) {
			continue
		} else if o.takesValue(w.text) {
			i++
		} else if at := strings.IndexAny(w.text, o.letters); at > 0 && w.text[1] != '-' {
			w.text = w.text[:at+1]
		}
		own.words = append(own.words, w)
	}
	return own
}

// skip gives the words from the first operand on, and whether -- has ended the options.
func (o options) skip(words []word) (_ []word, ended bool) {
	for len(words) > 0 && isOption(words[0]) {
		if words[0].text == "--" {
			return words[1:], true
		} else if o.takesValue(words[0].text) && len(words) > 1 {
			words = words[1:]
		}
		words = words[1:]
	}
	return words, false
}

// operands takes options to stand anywhere, as GNU's programs do.
func (c command) operands(o options) (all []word) {
	for rest := c.words[1:]; ; rest = rest[1:] {
		var ended bool
		if rest, ended = o.skip(rest); ended || len(rest) == 0 {
			return append(all, rest...)
		}
		all = append(all, rest[0])
	}
}

// among looks for a name in a list with spaces between its items.
func among(name, list string) bool {
	for item := range strings.FieldsSeq(list) {
		if item == name {
			return true
		}
	}
	return false
}
