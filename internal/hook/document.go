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

// document is a JSON file that is changed only by insertion, so that every byte of a person's stays.
type document struct {
	text string
	// bare is valid JSON: text with spaces over its byte order mark and comments. Offsets hold for both.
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
	if syntax, bad := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(d.bare), new(json.RawMessage))); bad {
		return d, fmt.Errorf("line %d is not valid JSON: %w", 1+strings.Count(text[:max(syntax.Offset-1, 0)], "\n"), syntax)
	} else if d.bare[d.top().start] != '{' {
		return d, errors.New("it is not a JSON object")
	}
	return d, nil
}

func (d document) top() span {
	return span{len(d.bare) - len(strings.TrimLeft(d.bare, blanks)), len(strings.TrimRight(d.bare, blanks))}
}

// member finds a key's value, which must start with bracket. Of repeated keys the last counts, as in JavaScript.
func (d document) member(object span, key string, bracket byte) (value span, found bool, err error) {
	decoder := json.NewDecoder(strings.NewReader(d.bare[object.start:object.end]))
	for _, err = decoder.Token(); err == nil && decoder.More(); {
		var name json.Token
		var raw json.RawMessage
		if name, err = decoder.Token(); err == nil {
			err = decoder.Decode(&raw)
		}
		if end := object.start + int(decoder.InputOffset()); name == key {
			value, found = span{end - len(raw), end}, true
		}
	}
	if err == nil && found && d.bare[value.start] != bracket {
		err = fmt.Errorf("its %q is not %s", key, map[byte]string{'{': "an object", '[': "a list"}[bracket])
	}
	return value, found, err
}

// insert gives the text with value last in an object, under key, or with no key last in a list.
func (d document) insert(into span, key string, value any) (string, error) {
	outer, step := d.indentAt(into.start), "  "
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
	afterValue, afterComments := len(strings.TrimRight(d.bare[:closer], blanks)), len(strings.TrimRight(d.text[:closer], blanks))
	comma, lines := ",", item.String()+outer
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
