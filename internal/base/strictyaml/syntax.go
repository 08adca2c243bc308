package strictyaml

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

const quoteTheStar = `a pattern that starts with * needs quotes, as in "*.pem"`

// mistake is a frequent error in hand-written YAML, and the advice for it.
type mistake struct {
	pattern *regexp.Regexp // matches the line; its first group marks the column
	advice  string
}

// commonMistakes returns the usual causes of the parser's terse messages. Their expressions are compiled only for a bad
// file, since compiling would add a millisecond to each start of the program.
func commonMistakes() []mistake {
	return []mistake{
		{regexp.MustCompile(`^ *(\t)\s*[^\s#]`), "this line is indented with a tab; YAML needs spaces"},
		{regexp.MustCompile(`^(?: *|[^#"']*[:\-])(\x{a0})`), "this is a no-break space; YAML needs a plain one"},
		{regexp.MustCompile("^(```)"), "this is a Markdown fence; remove it, and the one that closes it"},
		{regexp.MustCompile(`^[^#"']*[:\-\[,] *([“”‘’„])`), `this is a typographic quote; use a plain "`},
		{regexp.MustCompile(`^[^#"']*[:\-\[,] *(\*\w*[*./]|\* *$)`), quoteTheStar},
		{regexp.MustCompile(`^[^#']*"[^"]*(\\)[^"\\]`), `in double quotes \ starts a YAML escape; separate folders with /, or use single quotes`},
	}
}

// syntaxError turns the parser's error into one with a position and advice. It searches for a common mistake from the
// line before the reported one onwards, because the parser often names the line after the mistake, or the start of the
// enclosing block.
func syntaxError(file string, data []byte, err error) error {
	e := &Error{File: file, Line: 1, Column: 1, Message: err.Error()}
	if m := regexp.MustCompile(`^yaml: (?:line (\d+): )?`).FindStringSubmatch(e.Message); m != nil {
		line, _ := strconv.Atoi(m[1])
		e.Line = max(line, 1)
		e.Message = e.Message[len(m[0]):]
	}
	// The parser gives no line for invalid UTF-8 or for an unknown anchor.
	if at := firstNotUTF8(data); at >= 0 && strings.Contains(e.Message, "UTF-8") {
		return errorAt(file, data, at, "this character is not UTF-8; save the file as UTF-8")
	}
	if m := regexp.MustCompile(`^unknown anchor '(.{1,255})' referenced`).FindStringSubmatch(e.Message); m != nil {
		if at := regexp.MustCompile(`(?m)^[^#"'\n]*(\*` + regexp.QuoteMeta(m[1]) + `)`).FindSubmatchIndex(data); at != nil {
			return errorAt(file, data, at[2], quoteTheStar+" ("+e.Message+")")
		}
	}
	number := 0
	mistakes := commonMistakes()
	for line := range strings.Lines(string(data)) {
		number++
		if number < e.Line-1 {
			continue
		}
		for _, mistake := range mistakes {
			if m := mistake.pattern.FindStringSubmatchIndex(strings.TrimRight(line, "\r\n")); m != nil {
				return &Error{file, number, utf8.RuneCountInString(line[:m[2]]) + 1, mistake.advice + " (" + e.Message + ")"}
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
