package mountplan

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/home/document"
	"github.com/sandboxfs/sandboxfs/internal/standin"
)

// programKeys hold command lines in the agents' settings: MCP servers, hooks, status lines and plugins.
var programKeys = []string{"command", "args", "notify", "plugin", "apiKeyHelper"}

// readSettings records the programs and API key variables that a settings file names.
// It returns the text to copy, without credentials and other projects' entries.
func (f *agentFolder) readSettings(name string, text []byte) ([]byte, error) {
	if filepath.Base(name) == ".env" {
		return f.cleanDotenv(text), nil
	}
	d, err := document.Parse(name, text)
	if err != nil {
		mayHaveProjects := slices.ContainsFunc(f.ByProject, func(key string) bool { return hasProjects(name, text, key) })
		if mayHaveProjects {
			return nil, fmt.Errorf("other projects cannot be taken out of it (%w)", err)
		}
		return text, nil // the agent reports the syntax error itself
	}
	for _, value := range d.Texts(f.Profile.KeySettings...) {
		f.ownKeys = append(f.ownKeys, escapeGlob(variableIn(value)))
	}
	hadProjects := f.dropOtherProjects(d)
	f.noteOwnVariables(d.Top)
	f.noteEndpoints(d.Top)
	boundBefore := len(f.bound)
	f.bindServerLogins(name, d.Top)
	hadLogins := len(f.bound) > boundBefore
	hadCredentials := f.withholdVariables(d.Top)
	for _, line := range d.Texts(programKeys...) {
		f.scripts = append(f.scripts, pathsInCommand(line, f.home)...)
	}
	if hadProjects || hadLogins || hadCredentials {
		return d.Render()
	}
	return text, nil
}

func hasProjects(name string, text []byte, key string) bool {
	return filepath.Ext(name) == ".json" && strings.Contains(string(text), `"`+key+`"`)
}

// dropOtherProjects removes per-project entries from d, except those of the root and of directories in it.
// Entries of the root's ancestors keep their flags, because the root inherits their trust.
// It reports whether d has per-project entries at all.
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
			case hostpath.Within(project.Key, f.Root):
				kept = append(kept, project)
			case hostpath.Within(f.Root, project.Key):
				kept = append(kept, document.Member{Key: project.Key, Value: flagsOf(project.Value)})
			}
		}
		d.Top[i].Value = kept
	}
	return found
}

// flagsOf returns only the booleans and numbers of a project's entry, such as whether it is trusted.
func flagsOf(project any) document.Object {
	members, _ := project.(document.Object)
	return slices.DeleteFunc(members, func(member document.Member) bool {
		switch member.Value.(type) {
		case string, []any, document.Object:
			return true
		}
		return false
	})
}

// pathsInCommand returns the absolute paths in a command line, or in one argument. It leaves out
// a file that a shell is to source, since that is how people load their secrets.
func pathsInCommand(line, home string) (paths []string) {
	words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\n;|&()'", r) })
	previous := ""
	for _, word := range append(words, line) {
		word = strings.TrimPrefix(strings.ReplaceAll(word, `"`, ""), "file://")
		path := expandPath(word, "", home)
		isSourced := previous == "source" || previous == "."
		if filepath.IsAbs(path) && !isSourced {
			paths = append(paths, path)
		}
		previous = word
	}
	return paths
}

// loginCheck returns the check that a login file must pass before it is copied from the sandbox to the host.
// The check fails for a stand-in, and if an entry has one of the refused values for a key, unless the host already has an identical entry.
func loginCheck(refused map[string][]string) func(inside, host []byte) error {
	return func(inside, host []byte) error {
		if standin.IsIn(inside) {
			return errors.New("the one inside has a stand-in in place of a real key")
		}
		if len(refused) == 0 {
			return nil
		}
		var insideEntries, hostEntries map[string]map[string]any
		if json.Unmarshal(inside, &insideEntries) != nil {
			return errors.New("the one inside is not a JSON object of entries")
		}
		_ = json.Unmarshal(host, &hostEntries) // an entry that cannot be parsed counts as absent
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
