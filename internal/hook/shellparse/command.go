package shellparse

import (
	"path"
	"slices"
	"strings"
)

// command is a program with its arguments.
type command struct {
	words []word
	// networked means that a redirection opens /dev/tcp or /dev/udp.
	networked bool
	// source is the file redirected to standard input.
	source word
}

func (c command) program() string { return path.Base(c.words[0].text) }

// has reports whether any of the short or long options is given. Short options may be combined, as in -rf.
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

// options lists the options of a program that take the next word as their value.
type options struct{ letters, long string }

func (o options) takesValue(option string) bool {
	if name, isLong := strings.CutPrefix(option, "--"); isLong {
		return among(name, o.long)
	}
	return strings.IndexAny(option, o.letters) == len(option)-1
}

// onlyOptions returns the command without its operands and without the values of its options.
func (o options) onlyOptions(c command) command {
	own := command{words: c.words[:1:1]}
	for i := 1; i < len(c.words) && c.words[i].text != "--"; i++ {
		w := c.words[i]
		if !isOption(w) {
			continue
		}
		if o.takesValue(w.text) {
			i++
		} else if at := strings.IndexAny(w.text, o.letters); at > 0 && w.text[1] != '-' {
			w.text = w.text[:at+1]
		}
		own.words = append(own.words, w)
	}
	return own
}

// skip returns the words from the first operand on, and whether -- ended the options.
func (o options) skip(words []word) (_ []word, ended bool) {
	for len(words) > 0 && isOption(words[0]) {
		if words[0].text == "--" {
			return words[1:], true
		}
		if o.takesValue(words[0].text) && len(words) > 1 {
			words = words[1:]
		}
		words = words[1:]
	}
	return words, false
}

// operands returns the arguments that are not options. As in GNU programs, options may follow operands.
func (c command) operands(o options) []word {
	var all []word
	rest := c.words[1:]
	for {
		var ended bool
		rest, ended = o.skip(rest)
		if ended || len(rest) == 0 {
			return append(all, rest...)
		}
		all = append(all, rest[0])
		rest = rest[1:]
	}
}

// among reports whether name is in a space-separated list.
func among(name, list string) bool {
	for item := range strings.FieldsSeq(list) {
		if item == name {
			return true
		}
	}
	return false
}
