// Package toolconfig makes copies of tools' settings that have no credential in them.
// Comments are dropped too, since old tokens linger there.
package toolconfig

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/guard/secrets"
	"github.com/sandboxfs/sandboxfs/internal/home/document"
)

// cleanValue gives a setting's value without the logins in its URLs, and whether what remains may be copied.
func cleanValue(key, value string) (string, bool) {
	value = secrets.StripURLLogins(value)
	// npm puts a scope or a registry before the setting's name, as in @auth0:registry.
	key = strings.TrimSuffix(key, ":")
	key = key[strings.LastIndex(key, ":")+1:]
	isSwitch := slices.Contains([]string{"true", "false"}, strings.ToLower(value))
	return value, isSwitch || !secrets.IsCredentialName(key) && !secrets.HoldsCredential(value)
}

// CleanLines is for files of KEY=VALUE lines, with : or a space also allowed between the two.
// A credential that only refers to a variable, as in _authToken=${NPM_TOKEN}, stays if isSet says that the command has it.
func CleanLines(text []byte, isSet func(variable string) bool) []byte {
	var clean []byte
	droppedIndent := -1
	for line := range strings.Lines(string(document.TrimBOM(text))) {
		line = strings.TrimRight(line, "\r\n")
		trimmed := strings.TrimSpace(line)
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		continuesDropped := droppedIndent >= 0 && indent > droppedIndent
		if trimmed == "" || trimmed[0] == '#' || trimmed[0] == ';' || continuesDropped {
			continue
		}
		droppedIndent = -1
		line, _, _ = strings.Cut(line, " #")
		line, _, _ = strings.Cut(line, " ;")
		line = secrets.StripURLLogins(line)
		key, value := splitLine(strings.TrimSpace(line))
		_, isHarmless := cleanValue(key, value)
		if isHarmless && !secrets.HoldsCredential(line) || refersToSet(value, isSet) {
			clean = append(clean, line+"\n"...)
		} else {
			droppedIndent = indent
		}
	}
	return clean
}

func splitLine(line string) (key, value string) {
	if i := strings.IndexAny(line, "= \t"); i >= 0 {
		return line[:i], strings.Trim(line[i:], "=: \t\"'")
	}
	return line, ""
}

func refersToSet(value string, isSet func(string) bool) bool {
	name, opens := strings.CutPrefix(value, "${")
	name, closes := strings.CutSuffix(name, "}")
	return opens && closes && isSet(name)
}

// Value gives the last value of a key in such a file, or "".
func Value(text []byte, wanted string) (found string) {
	for line := range strings.Lines(string(document.TrimBOM(text))) {
		if key, value := splitLine(strings.TrimSpace(line)); strings.TrimSuffix(key, ":") == wanted {
			found = value
		}
	}
	return found
}

// CleanTOML is for the settings of cargo, uv, bun and mise.
func CleanTOML(text []byte) ([]byte, error) {
	d, err := document.Parse("settings.toml", text)
	if err != nil {
		return nil, err
	}
	d.Top = cleanObject(d.Top)
	return d.Render()
}

func cleanObject(object document.Object) document.Object {
	clean := document.Object{}
	for _, member := range object {
		if value, ok := cleanTree(member.Key, member.Value); ok {
			clean = append(clean, document.Member{Key: member.Key, Value: value})
		}
	}
	return clean
}

func cleanTree(key string, value any) (any, bool) {
	switch value := value.(type) {
	case string:
		return cleanValue(key, value)
	case bool:
		return value, true
	case document.Object:
		return cleanObject(value), !secrets.IsCredentialName(key)
	case []any:
		clean := []any{}
		for _, item := range value {
			item, ok := cleanTree(key, item)
			if !ok {
				return nil, false // a command line with one word gone would mean something else
			}
			clean = append(clean, item)
		}
		return clean, true
	}
	return value, !secrets.IsCredentialName(key)
}

// CleanMaven is for Maven's settings.xml. It keeps the mirrors and repositories, and drops the servers, which hold their logins.
func CleanMaven(text []byte) ([]byte, error) {
	text = document.TrimBOM(text)
	decoder := xml.NewDecoder(bytes.NewReader(text))
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil } // bytes are copied as they are
	var clean []byte
	for {
		start := decoder.InputOffset()
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return clean, nil
		}
		if err != nil {
			return nil, err
		}
		source := secrets.StripURLLogins(string(text[start:decoder.InputOffset()]))
		switch token := token.(type) {
		case xml.Comment:
			continue
		case xml.CharData:
			if secrets.HoldsCredential(source) {
				continue
			}
		case xml.StartElement:
			if token.Name.Local == "servers" || secrets.IsCredentialName(token.Name.Local) {
				if err := decoder.Skip(); err != nil {
					return nil, err
				}
				continue
			}
		}
		clean = append(clean, source...)
	}
}
