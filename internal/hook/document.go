package hook

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const (
	byteOrderMark = "\xef\xbb\xbf"
	blanks        = " \t\r\n"
)

// document is a JSON file that is changed only by insertion, so that the user's formatting and comments are kept.
type document struct {
	text string
	// bare is text with its byte order mark and comments replaced by spaces. It is valid JSON, with the same offsets as text.
	bare string
}

// span is where an object or a list lies, brackets included.
type span struct{ start, end int }

var (
	stringOrComment = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|//[^\n]*|/\*.*?\*/`)
	firstIndent     = regexp.MustCompile(`\n([ \t]+)"`)
)

func parseDocument(text string, comments bool) (document, error) {
	d := document{text, text}
	if rest, marked := strings.CutPrefix(text, byteOrderMark); marked {
		d.bare = strings.Repeat(" ", len(byteOrderMark)) + rest
	}
	if comments {
		d.bare = stringOrComment.ReplaceAllStringFunc(d.bare, func(match string) string {
			if match[0] == '"' {
				return match
			}
			return strings.Repeat(" ", len(match))
		})
	}
	err := json.Unmarshal([]byte(d.bare), new(json.RawMessage))
	if syntaxErr, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + strings.Count(text[:max(syntaxErr.Offset-1, 0)], "\n")
		return d, fmt.Errorf("line %d is not valid JSON: %w", line, syntaxErr)
	}
	if d.bare[d.top().start] != '{' {
		return d, errors.New("it is not a JSON object")
	}
	return d, nil
}

// top returns the span of the top-level value.
func (d document) top() span {
	return span{len(d.bare) - len(strings.TrimLeft(d.bare, blanks)), len(strings.TrimRight(d.bare, blanks))}
}

// member finds a key's value, which must start with bracket. Of repeated keys the last counts, as in JavaScript.
func (d document) member(object span, key string, bracket byte) (value span, found bool, err error) {
	decoder := json.NewDecoder(strings.NewReader(d.bare[object.start:object.end]))
	_, err = decoder.Token() // the opening brace
	for err == nil && decoder.More() {
		var name json.Token
		var raw json.RawMessage
		name, err = decoder.Token()
		if err == nil {
			err = decoder.Decode(&raw)
		}
		if end := object.start + int(decoder.InputOffset()); name == key {
			value = span{end - len(raw), end}
			found = true
		}
	}
	if err == nil && found && d.bare[value.start] != bracket {
		err = fmt.Errorf("its %q is not %s", key, map[byte]string{'{': "an object", '[': "a list"}[bracket])
	}
	return value, found, err
}

// insert returns the text with value appended to an object under key, or to a list if key is "".
func (d document) insert(into span, key string, value any) (string, error) {
	outer := d.indentAt(into.start)
	step := "  "
	if match := firstIndent.FindStringSubmatch(d.bare); match != nil {
		step = match[1]
	}
	var item strings.Builder
	item.WriteString("\n" + outer + step)
	if key != "" {
		fmt.Fprintf(&item, "%q: ", key)
	}
	encoder := json.NewEncoder(&item)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(outer+step, step)
	if err := encoder.Encode(value); err != nil {
		return "", err
	}
	// The comma follows the last value, and the new lines follow any comment after that.
	closer := into.end - 1
	afterValue := len(strings.TrimRight(d.bare[:closer], blanks))
	afterComments := len(strings.TrimRight(d.text[:closer], blanks))
	comma := ","
	lines := item.String() + outer
	if afterValue == into.start+1 {
		comma = ""
	}
	if strings.Contains(d.text[afterComments:closer], "\n") {
		lines = strings.TrimRight(lines, blanks)
	}
	if strings.Contains(d.text, "\r\n") {
		lines = strings.ReplaceAll(lines, "\n", "\r\n")
	}
	return d.text[:afterValue] + comma + d.text[afterValue:afterComments] + lines + d.text[afterComments:], nil
}

func (d document) indentAt(offset int) string {
	line := d.text[strings.LastIndexByte(d.text[:offset], '\n')+1 : offset]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}
