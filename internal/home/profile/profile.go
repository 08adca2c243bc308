// Package profile describes the agents that run knows: where each keeps its settings, its login
// and its conversations, and which keys are its own. A profile is data. The built-in ones are in
// configs/profiles, and a user's are under the key profiles in config.yaml.
package profile

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/configs"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/internal/hook"
)

// Profile describes one agent. Its name is also the command that chooses it.
type Profile struct {
	Name string
	// Packages are the npm packages that hold the agent's program.
	Packages []string
	// Keys are patterns for the variables that hold its model's credentials.
	Keys []string
	// KeysIf are further such patterns, by the variable that must be set for them to count.
	KeysIf map[string][]string
	// KeySettings are the keys in its settings whose value names such a variable.
	KeySettings []string
	// Endpoints has the URLs that each key is for. One that starts with $ is a variable's value.
	Endpoints map[string][]string
	// EndpointSettings are the keys in its settings whose value is a model's URL.
	EndpointSettings []string
	// Hook names the kind of hook to turn on in the first folder, or is "".
	Hook    string
	Folders []Folder
	Project Project
}

// Set holds profiles by name.
type Set map[string]*Profile

// Load gives the built-in profiles with the user's own, which replace any of the same name.
func Load(own strictyaml.Value) (Set, error) {
	set := Set{}
	files, err := fs.Glob(configs.Files, "profiles/*.yaml")
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		text, err := configs.Files.ReadFile(file)
		if err != nil {
			return nil, err
		}
		value, err := strictyaml.Parse(file, text)
		if err != nil {
			return nil, err
		}
		if err := set.add(strings.TrimSuffix(path.Base(file), ".yaml"), value); err != nil {
			return nil, err
		}
	}
	entries, err := own.Entries()
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if err := set.add(entry.Key, entry.Value); err != nil {
			return nil, err
		}
	}
	return set, nil
}

func (s Set) add(name string, v strictyaml.Value) error {
	if !fs.ValidPath(name) || name == "." || name == None || strings.Contains(name, "/") {
		return v.Errorf("%.100q cannot name a profile; use the name of the agent's command", name)
	}
	fields, err := v.Fields("packages", "keys", "keys_if", "key_settings", "endpoints", "endpoint_settings", "hook", "folders", "project")
	if err != nil {
		return err
	}
	var r reader
	p := &Profile{
		Name:             name,
		Packages:         r.texts(fields["packages"]),
		Keys:             r.texts(fields["keys"]),
		KeysIf:           r.textsByName(fields["keys_if"]),
		KeySettings:      r.texts(fields["key_settings"]),
		Endpoints:        r.textsByName(fields["endpoints"]),
		EndpointSettings: r.texts(fields["endpoint_settings"]),
		Hook:             r.oneOf(fields["hook"], "hook", hook.Names()),
		Project:          r.project(fields["project"]),
	}
	for _, item := range fields["folders"].List() {
		p.Folders = append(p.Folders, r.folder(item))
	}
	if p.Hook != "" && len(p.Folders) == 0 {
		r.fail(fields["hook"].Errorf("the hook goes in the first of the agent's folders; add folders"))
	}
	s[name] = p
	return r.err
}

// reader reads values one after another, and keeps the first mistake.
type reader struct{ err error }

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *reader) text(v strictyaml.Value) string {
	text, err := v.Text()
	r.fail(err)
	return text
}

// oneOf reads one of the known names, or "" if the value is absent.
func (r *reader) oneOf(v strictyaml.Value, what string, known []string) string {
	text := r.text(v)
	if text == "" {
		return ""
	}
	name, err := strictyaml.Choose(what, text, known)
	if err != nil {
		r.fail(v.Errorf("%v", err))
	}
	return name
}

func (r *reader) texts(v strictyaml.Value) (texts []string) {
	for _, item := range v.List() {
		texts = append(texts, r.text(item))
	}
	return texts
}

func (r *reader) textsByName(v strictyaml.Value) map[string][]string {
	entries, err := v.Entries()
	r.fail(err)
	lists := map[string][]string{}
	for _, entry := range entries {
		lists[entry.Key] = r.texts(entry.Value)
	}
	return lists
}

// relativePaths reads paths or patterns that stay beneath their folder. One may end with a slash.
func (r *reader) relativePaths(v strictyaml.Value) (paths []string) {
	for _, item := range v.List() {
		text := r.text(item)
		name := strings.TrimSuffix(text, "/")
		_, err := path.Match(name, "")
		if !fs.ValidPath(name) || name == "." || errors.Is(err, path.ErrBadPattern) {
			r.fail(item.Errorf("%.100q is not a path beneath the folder; write it with no leading slash and no ..", text))
		}
		paths = append(paths, text)
	}
	return slices.Clip(paths)
}
