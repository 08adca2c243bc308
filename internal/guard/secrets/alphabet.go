package secrets

import "strings"

// alphabet is a set of ASCII bytes, as a union of the classes below.
type alphabet uint16

const (
	digit alphabet = 1 << iota
	lower
	upper
	underscore
	dash
	dot
	tilde
	plus
	slash
	equals
	blank
	newline
	quotation
	backslash
	punctuation
	// hexLetter is the one class that overlaps others.
	hexLetter

	letter    = lower | upper
	alnum     = digit | letter
	hexDigit  = digit | hexLetter
	base64Std = alnum | plus | slash
	base64URL = alnum | dash | underscore
)

// classes gives each byte's classes. It is never written again.
var classes = func() (table [256]alphabet) {
	for class, members := range map[alphabet]string{
		digit: "0123456789", lower: "abcdefghijklmnopqrstuvwxyz", upper: "ABCDEFGHIJKLMNOPQRSTUVWXYZ",
		underscore: "_", dash: "-", dot: ".", tilde: "~", plus: "+", slash: "/", equals: "=",
		blank: " \t", newline: "\r\n", quotation: "\"'`", backslash: `\`, punctuation: "#*,:;>()[]|",
		hexLetter: "abcdefABCDEF",
	} {
		for _, b := range []byte(members) {
			table[b] |= class
		}
	}
	return table
}()

// at reports whether data has a byte at i, and it is in the alphabet.
func (a alphabet) at(data []byte, i int) bool {
	return uint(i) < uint(len(data)) && classes[data[i]]&a != 0
}

// after returns the end of the run of the alphabet's bytes that begins at from. It reads at most limit bytes.
func (a alphabet) after(data []byte, from, limit int) int {
	for end := from + limit; from < end && a.at(data, from); {
		from++
	}
	return from
}

// before returns the start of the run of the alphabet's bytes that ends at to. It reads at most limit bytes.
func (a alphabet) before(data []byte, to, limit int) int {
	for start := to - limit; to > start && a.at(data, to-1); {
		to--
	}
	return to
}

func toLower(b byte) byte {
	if 'A' <= b && b <= 'Z' {
		return b + 'a' - 'A'
	}
	return b
}

func hasPrefix(data []byte, text string) bool {
	return len(data) >= len(text) && string(data[:len(text)]) == text
}

func hasSuffix(data []byte, text string) bool {
	return len(data) >= len(text) && string(data[len(data)-len(text):]) == text
}

func hasPrefixFold(data []byte, text string) bool {
	return len(data) >= len(text) && strings.EqualFold(string(data[:len(text)]), text)
}
