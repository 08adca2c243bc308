package quote

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Text is any sequence of bytes, carried through JSON without loss and safe to print there.
//
// It is an ordinary JSON string with every non-printable rune escaped. JSON cannot hold bytes that are
// not UTF-8, so such a value is carried as a Go string literal, and so is one that could be taken for a literal.
type Text string

// MarshalJSON implements [json.Marshaler].
func (t Text) MarshalJSON() ([]byte, error) {
	return t.AppendJSON(make([]byte, 0, len(t)+2)), nil
}

// AppendJSON appends t's JSON form to dst.
func (t Text) AppendJSON(dst []byte) []byte {
	s := string(t)
	dst = append(dst, '"')
	if verbatim(s) {
		return append(append(dst, s...), '"')
	}
	if !utf8.ValidString(s) || strings.HasPrefix(s, `"`) {
		s = strconv.Quote(s)
	}
	for _, r := range s {
		dst = appendRune(dst, r)
	}
	return append(dst, '"')
}

// UnmarshalJSON implements [json.Unmarshaler].
func (t *Text) UnmarshalJSON(data []byte) error {
	var s string
	if err := json.Unmarshal(data, &s); err != nil || string(data) == "null" {
		return err
	}
	if strings.HasPrefix(s, `"`) {
		unquoted, err := strconv.Unquote(s)
		if err != nil {
			return fmt.Errorf("text that starts with a double quote must be a Go string literal, and %q is not", s)
		}
		s = unquoted
	}
	*t = Text(s)
	return nil
}

// verbatim reports whether s is ASCII that needs no escape, as nearly every name is.
func verbatim(s string) bool {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			return false
		}
	}
	return true
}

func appendRune(dst []byte, r rune) []byte {
	if r == '"' || r == '\\' {
		return append(dst, '\\', byte(r))
	}
	if strconv.IsPrint(r) {
		return utf8.AppendRune(dst, r)
	}
	for _, unit := range utf16.AppendRune(nil, r) {
		dst = fmt.Appendf(dst, `\u%04x`, unit)
	}
	return dst
}
