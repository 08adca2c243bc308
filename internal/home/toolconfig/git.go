package toolconfig

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/guard/secrets"
	"github.com/sandboxfs/sandboxfs/internal/home/document"
)

// GitEntry is one line of a git config file. Section and Key are in lower case.
type GitEntry struct {
	Section, Subsection, Key, Value string
}

// Name is the entry's section and key, without the subsection.
func (e GitEntry) Name() string { return e.Section + "." + e.Key }

// IsTrue reads the value as git reads a boolean.
func (e GitEntry) IsTrue() bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(e.Value))
}

// ParseGit reads the syntax that git-config(1) describes. git itself is not run for this,
// since the one on PATH may lie in the root.
func ParseGit(text []byte) (entries []GitEntry, err error) {
	whole := strings.ReplaceAll(string(document.TrimBOM(text)), "\r\n", "\n") + "\n"
	var current GitEntry
	for rest := whole; ; {
		rest = strings.TrimLeft(rest, " \t\n")
		line := rest
		switch {
		case rest == "":
			return entries, nil
		case rest[0] == '#' || rest[0] == ';':
			_, rest, _ = strings.Cut(rest, "\n")
		case rest[0] == '[':
			current, rest, err = cutGitHeader(rest[1:])
		default:
			current.Key, current.Value, rest, err = cutGitAssignment(rest)
			entries = append(entries, current)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", 1+strings.Count(whole[:len(whole)-len(line)], "\n"), err)
		}
	}
}

var errGitHeader = errors.New("the section's header is not closed")

// cutGitHeader reads what follows the [ of a section's header.
func cutGitHeader(text string) (header GitEntry, rest string, err error) {
	end := strings.IndexAny(text, "]\"\n")
	header.Section, header.Subsection, _ = strings.Cut(strings.ToLower(strings.TrimSpace(text[:end])), ".")
	if text[end] == '"' {
		var subsection []byte
		for end++; text[end] != '"'; end++ {
			if text[end] == '\\' {
				end++
			}
			if text[end] == '\n' {
				return header, "", errGitHeader
			}
			subsection = append(subsection, text[end])
		}
		header.Subsection = string(subsection)
		end++
	}
	if text[end] != ']' {
		return header, "", errGitHeader
	}
	return header, text[end+1:], nil
}

func cutGitAssignment(text string) (key, value, rest string, err error) {
	end := strings.IndexAny(text, "=\n#;")
	key = strings.ToLower(strings.TrimSpace(text[:end]))
	if key == "" || strings.Trim(key, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return "", "", "", errors.New("it is neither a section nor a key")
	}
	if text[end] != '=' {
		return key, "true", text[end:], nil
	}
	value, rest, err = cutGitValue(strings.TrimLeft(text[end+1:], " \t"))
	return key, value, rest, err
}

// gitEscapes maps the character after a backslash to the text that the escape stands for.
var gitEscapes = map[byte]string{'\n': "", 'n': "\n", 't': "\t", 'b': "\b", '"': `"`, '\\': `\`}

// cutGitValue reads up to the end of the line or a comment. The text ends with a newline.
func cutGitValue(text string) (value, rest string, err error) {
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
			meaning, known := gitEscapes[text[i]]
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

// gitCredentialKeys hold a credential or lead to one, though their names do not say so.
var gitCredentialKeys = []string{"http.extraheader", "http.cookiefile", "http.sslcert", "http.sslkey", "core.askpass"}

// CleanGit writes a config file from the entries that hold no credential and lead to none.
func CleanGit(entries []GitEntry) []byte {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\t", `\t`, "\b", `\b`)
	var text []byte
	lastHeader := ""
	for _, e := range entries {
		value, isHarmless := cleanValue(e.Key, e.Value)
		isCredentialSetting := e.Section == "credential" || slices.Contains(gitCredentialKeys, e.Name())
		if !isHarmless || isCredentialSetting || secrets.HoldsCredential(e.Subsection) {
			continue
		}
		header := "[" + e.Section + "]"
		if e.Subsection != "" {
			header = `[` + e.Section + ` "` + escape.Replace(e.Subsection) + `"]`
		}
		if header != lastHeader {
			lastHeader = header
			text = fmt.Appendln(text, header)
		}
		written := escape.Replace(value)
		if strings.ContainsAny(value, "#;") || value != strings.TrimSpace(value) {
			written = `"` + written + `"`
		}
		text = fmt.Appendf(text, "\t%s = %s\n", e.Key, written)
	}
	return text
}
