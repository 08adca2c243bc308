package strictyaml

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

const quoteTheStar = `a pattern that starts with * needs quotes, as in "*.pem"`

type habit struct {
	sign   *regexp.Regexp // its group marks the place
	advice string
}

// usualHabits are the causes behind the parser's own terse messages. They are compiled
// only for a bad file, since that would add a millisecond to each start of the program.
func usualHabits() []habit {
	return []habit{
		{regexp.MustCompile(`^ *(\t)\s*[^\s#]`), "this line is indented with a tab; YAML needs spaces"},
		{regexp.MustCompile(`^(?: *|[^#"']*[:\-])(\x{a0})`), "this is a no-break space; YAML needs a plain one"},
		{regexp.MustCompile("^(```)"), "this is a Markdown fence; remove it, and the one that closes it"},
		{regexp.MustCompile(`^[^#"']*[:\-\[,] *([“”‘’„])`), `this is a typographic quote; use a plain "`},
		{regexp.MustCompile(`^[^#"']*[:\-\[,] *(\*\w*[*./]|\* *$)`), quoteTheStar},
		{regexp.MustCompile(`^[^#']*"[^"]*(\\)[^"\\]`), `in double quotes \ starts a YAML escape; separate folders with /, or use single quotes`},
	}
}

// syntaxError looks for a known habit from just before the reported line on: the
// parser often names the line after the mistake, or where the enclosing block began.
func syntaxError(file string, data []byte, err error) error {
	e := &Error{File: file, Line: 1, Column: 1, Message: err.Error()}
	if m := regexp.MustCompile(`^yaml: (?:line (\d+): )?`).FindStringSubmatch(e.Message); m != nil {
		line, _ := strconv.Atoi(m[1])
		e.Line, e.Message = max(line, 1), e.Message[len(m[0]):]
	}
	// The parser gives no line for these two.
	if at := firstNotUTF8(data); at >= 0 && strings.Contains(e.Message, "UTF-8") {
		return errorAt(file, data, at, "this character is not UTF-8; save the file as UTF-8")
	}
	if m := regexp.MustCompile(`^unknown anchor '(.{1,255})' referenced`).FindStringSubmatch(e.Message); m != nil {
		if at := regexp.MustCompile(`(?m)^[^#"'\n]*(\*` + regexp.QuoteMeta(m[1]) + `)`).FindSubmatchIndex(data); at != nil {
			return errorAt(file, data, at[2], quoteTheStar+" ("+e.Message+")")
		}
	}
	number, habits := 0, usualHabits()
	for line := range strings.Lines(string(data)) {
		if number++; number < e.Line-1 {
			continue
		}
		for _, habit := range habits {
			if m := habit.sign.FindStringSubmatchIndex(strings.TrimRight(line, "\r\n")); m != nil {
				return &Error{file, number, utf8.RuneCountInString(line[:m[2]]) + 1, habit.advice + " (" + e.Message + ")"}
			}
		}
	}
	e.Message = "not valid YAML: " + e.Message + "; check the indentation and quotes, and that the file is saved as UTF-8"
	return e
}

func firstNotUTF8(data []byte) int {
	for at := 0; at < len(data); {
		r, size := utf8.DecodeRune(data[at:])
		if r == utf8.RuneError && size == 1 {
			return at
		}
		at += size
	}
	return -1
}

func errorAt(file string, data []byte, offset int, message string) error {
	before := data[:offset]
	line := before[bytes.LastIndexByte(before, '\n')+1:]
	return &Error{file, bytes.Count(before, []byte("\n")) + 1, utf8.RuneCount(line) + 1, message}
}
