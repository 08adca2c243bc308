package hook

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
)

// group is one entry of an event's list. With no matcher, it applies to every tool.
type group struct {
	Hooks []action `json:"hooks"`
}

type action struct {
	Type    string `json:"type"`
	Command string `json:"command"`
}

// hooksFile describes a JSON file of hooks. Claude Code, Codex and Gemini CLI lay theirs out alike.
type hooksFile struct {
	events   []string
	comments bool // whether the JSON may contain comments
}

// enable adds the hook to settings.json in a harness's own folder.
func (h hooksFile) enable(folder *os.Root, _ string) error {
	return update(folder, "settings.json", h.withHook)
}

// withHook gives the settings with the hook on each of the harness's events.
func (h hooksFile) withHook(settings string) (string, error) {
	if strings.TrimSpace(strings.TrimPrefix(settings, byteOrderMark)) == "" {
		settings = "{}\n"
	}
	for _, event := range h.events {
		d, err := parseDocument(settings, h.comments)
		if err != nil {
			return "", err
		}
		settings, err = addTo(d, event)
		if err != nil {
			return "", err
		}
	}
	return settings, nil
}

func addTo(d document, event string) (string, error) {
	ours := group{[]action{{"command", command}}}
	hooks, found, err := d.member(d.top(), "hooks", '{')
	if err != nil {
		return "", err
	}
	if !found {
		return d.insert(d.top(), "hooks", map[string][]group{event: {ours}})
	}
	groups, found, err := d.member(hooks, event, '[')
	if err != nil {
		return "", err
	}
	if !found {
		return d.insert(hooks, event, []group{ours})
	}
	if hasHook(d.bare[groups.start:groups.end]) {
		return d.text, nil
	}
	return d.insert(groups, "", ours)
}

// hasHook reports whether a JSON list of groups already runs the hook, even by a command that the user wrote or edited.
func hasHook(list string) bool {
	var groups []group
	_ = json.Unmarshal([]byte(list), &groups) // an entry of another shape is skipped, and is not ours
	return slices.ContainsFunc(groups, func(g group) bool {
		return slices.ContainsFunc(g.Hooks, func(a action) bool { return strings.Contains(a.Command, "sandboxfs hook") })
	})
}
