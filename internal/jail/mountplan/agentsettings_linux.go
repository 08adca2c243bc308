package mountplan

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/home/document"
)

// programKeys hold command lines in the agents' settings: MCP servers, hooks, status lines and plugins.
var programKeys = []string{"command", "args", "notify", "plugin", "apiKeyHelper"}

// readSettings notes the programs and keys that the host's settings name, and gives the text to copy.
func (f *agentFolder) readSettings(name string, text []byte) ([]byte, error) {
	if filepath.Base(name) == ".env" {
		return f.cleanDotenv(text), nil
	}
	d, err := document.Parse(name, text)
	if err != nil && slices.ContainsFunc(f.ByProject, func(key string) bool { return hasProjects(name, text, key) }) {
		return nil, fmt.Errorf("other projects cannot be taken out of it (%w)", err)
	} else if err != nil {
		return text, nil // the agent reports its own mistakes
	}
	for _, value := range d.Texts(f.Profile.KeySettings...) {
		f.ownKeys = append(f.ownKeys, escapeGlob(strings.TrimSuffix(strings.TrimPrefix(value, "{env:"), "}")))
	}
	hadProjects := f.dropOtherProjects(d)
	hadCredentials := f.withholdVariables(d.Top)
	for _, line := range d.Texts(programKeys...) {
		f.scripts = append(f.scripts, pathsInCommand(line, f.home)...)
	}
	if hadProjects || hadCredentials {
		return d.Render()
	}
	return text, nil
}

func hasProjects(name string, text []byte, key string) bool {
	return filepath.Ext(name) == ".json" && strings.Contains(string(text), `"`+key+`"`)
}

// dropOtherProjects keeps the entries for the root, for folders in it, and for those above it, whose trust it inherits.
// It reports whether the document has such entries at all.
func (f *agentFolder) dropOtherProjects(d *document.Document) (found bool) {
	for i, member := range d.Top {
		projects, isObject := member.Value.(document.Object)
		if !isObject || !slices.Contains(f.ByProject, member.Key) {
			continue
		}
		found = true
		kept := document.Object{}
		for _, project := range projects {
			switch {
			case within(project.Key, f.Root):
				kept = append(kept, project)
			case within(f.Root, project.Key):
				kept = append(kept, document.Member{Key: project.Key, Value: switchesOf(project.Value)})
			}
		}
		d.Top[i].Value = kept
	}
	return found
}

// switchesOf keeps only a project's plain switches and numbers, such as whether it is trusted.
func switchesOf(project any) document.Object {
	members, _ := project.(document.Object)
	return slices.DeleteFunc(members, func(member document.Member) bool {
		switch member.Value.(type) {
		case string, []any, document.Object:
			return true
		}
		return false
	})
}

// pathsInCommand gives the absolute paths in a command line, or in one argument. It leaves out
// a file that a shell is to source, since that is how people load their secrets.
func pathsInCommand(line, home string) (paths []string) {
	words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\n;|&()'", r) })
	previous := ""
	for _, word := range append(words, line) {
		word = strings.TrimPrefix(strings.ReplaceAll(word, `"`, ""), "file://")
		if path := expandPath(word, "", home); filepath.IsAbs(path) && previous != "source" && previous != "." {
			paths = append(paths, path)
		}
		previous = word
	}
	return paths
}

// loginCheck refuses a login from inside with an entry that has one of the refused values, unless the host has that very entry.
func loginCheck(refused map[string][]string) func(inside, host []byte) error {
	if len(refused) == 0 {
		return nil
	}
	return func(inside, host []byte) error {
		var insideEntries, hostEntries map[string]map[string]any
		if json.Unmarshal(inside, &insideEntries) != nil {
			return errors.New("the one inside is not a JSON object of entries")
		}
		_ = json.Unmarshal(host, &hostEntries) // what cannot be read vouches for nothing
		for name, entry := range insideEntries {
			for key, values := range refused {
				value, _ := entry[key].(string)
				if slices.Contains(values, value) && !reflect.DeepEqual(entry, hostEntries[name]) {
					return fmt.Errorf("an entry whose %s is %s could start programs outside", key, value)
				}
			}
		}
		return nil
	}
}
