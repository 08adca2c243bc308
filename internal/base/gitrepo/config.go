package gitrepo

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const byteOrderMark = "\uFEFF"

// ConfigEntry is one line of a git config file. Section and Key are in lower case.
type ConfigEntry struct {
	Section, Subsection, Key, Value string
}

// Name is the entry's section and key, without the subsection.
func (e ConfigEntry) Name() string { return e.Section + "." + e.Key }

// IsTrue reads the value as git reads a boolean.
func (e ConfigEntry) IsTrue() bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(e.Value))
}

// ParseConfig reads the syntax that git-config(1) describes. git itself is not run for this,
// since the one on PATH may lie in the root.
func ParseConfig(text []byte) (entries []ConfigEntry, err error) {
	config, err := ReadConfig(text)
	if err != nil {
		return nil, err
	}
	return config.Entries(), nil
}

// ReadConfig is ParseConfig for a file that is to be compared or edited.
func ReadConfig(text []byte) (config *Config, err error) {
	whole := strings.ReplaceAll(strings.TrimPrefix(string(text), byteOrderMark), "\r\n", "\n")
	if whole != "" && !strings.HasSuffix(whole, "\n") {
		whole += "\n"
	}
	config = &Config{}
	var current ConfigEntry
	for rest := whole; rest != ""; {
		before := rest
		rest = strings.TrimLeft(rest, " \t")
		item := configItem{kind: commentItem}
		switch {
		case rest[0] == '\n' || rest[0] == '#' || rest[0] == ';':
			_, rest, _ = strings.Cut(rest, "\n")
		case rest[0] == '[':
			item.kind = headerItem
			current, rest, err = cutConfigHeader(rest[1:])
			rest = strings.TrimPrefix(rest, "\n")
		default:
			item.kind = assignmentItem
			current.Key, current.Value, rest, err = cutConfigAssignment(rest)
			rest = strings.TrimPrefix(rest, "\n")
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", 1+strings.Count(whole[:len(whole)-len(before)], "\n"), err)
		}
		item.ConfigEntry = current
		item.text = before[:len(before)-len(rest)]
		config.items = append(config.items, item)
	}
	return config, nil
}

var errUnclosedHeader = errors.New("the section's header is not closed")

// cutConfigHeader reads what follows the [ of a section's header.
func cutConfigHeader(text string) (header ConfigEntry, rest string, err error) {
	end := strings.IndexAny(text, "]\"\n")
	header.Section, header.Subsection, _ = strings.Cut(strings.ToLower(strings.TrimSpace(text[:end])), ".")
	if text[end] == '"' {
		var subsection []byte
		for end++; text[end] != '"'; end++ {
			if text[end] == '\\' {
				end++
			}
			if text[end] == '\n' {
				return header, "", errUnclosedHeader
			}
			subsection = append(subsection, text[end])
		}
		header.Subsection = string(subsection)
		end++
	}
	if text[end] != ']' {
		return header, "", errUnclosedHeader
	}
	return header, text[end+1:], nil
}

func cutConfigAssignment(text string) (key, value, rest string, err error) {
	end := strings.IndexAny(text, "=\n#;")
	key = strings.ToLower(strings.TrimSpace(text[:end]))
	if key == "" || strings.Trim(key, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return "", "", "", errors.New("it is neither a section nor a key")
	}
	if text[end] != '=' {
		return key, "true", text[end:], nil
	}
	value, rest, err = cutConfigValue(strings.TrimLeft(text[end+1:], " \t"))
	return key, value, rest, err
}

// configEscapes maps the character after a backslash to the text that the escape stands for.
var configEscapes = map[byte]string{'\n': "", 'n': "\n", 't': "\t", 'b': "\b", '"': `"`, '\\': `\`}

// cutConfigValue reads up to the end of the line or a comment. The text ends with a newline.
func cutConfigValue(text string) (value, rest string, err error) {
	var read []byte
	significant := 0 // unquoted blanks at the end are no part of the value
	quoted := false
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case c == '\n' && quoted:
			return "", "", errors.New("a quote is not closed")
		case !quoted && (c == '\n' || c == '#' || c == ';'):
			return string(read[:significant]), text[i:], nil
		case c == '"':
			quoted = !quoted
		case c == '\\':
			i++
			meaning, known := configEscapes[text[i]]
			if !known {
				return "", "", errors.New("a backslash escapes nothing")
			}
			read = append(read, meaning...)
		default:
			read = append(read, c)
		}
		if quoted || c != ' ' && c != '\t' {
			significant = len(read)
		}
	}
	return string(read[:significant]), "", nil
}
