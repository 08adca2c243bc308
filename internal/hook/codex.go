package hook

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// Codex reads hooks from both files. It records which hooks are trusted in config.toml, under hooks.state.
const (
	codexConfigFile = "config.toml"
	codexHooksFile  = "hooks.json"
)

// maxPathBytes bounds a hostile config.toml. Encoding repeats a table's whole path for each table beneath it.
const maxPathBytes = 4 * maxSettings

// codexEventKeys has the spelling of each event in hooks.state.
var codexEventKeys = map[string]string{before: "pre_tool_use", after: "post_tool_use", prompt: "user_prompt_submit"}

// table is a decoded TOML table or JSON object.
type table = map[string]any

// enableCodex adds the hook, and records the trust that a person would otherwise give it under /hooks.
func enableCodex(folder *os.Root, path string) error {
	return update(folder, codexConfigFile, func(text string) (string, error) {
		config := table{}
		err := toml.Unmarshal([]byte(text), &config)
		if err != nil {
			return "", err
		}
		if spendOnPaths(config, 0, maxPathBytes) < 0 {
			return "", errors.New("its keys are too long, or nested too deep")
		}
		original, err := toml.Marshal(config)
		if err != nil {
			return "", err
		}
		err = addTrustedHook(folder, path, config)
		if err != nil {
			return "", err
		}
		changed, err := toml.Marshal(config)
		if slices.Equal(changed, original) {
			return text, nil
		}
		return string(changed), err
	})
}

// spendOnPaths subtracts the length of every key's full path from budget and returns the rest. It stops once that is negative.
func spendOnPaths(value any, pathLength, budget int) int {
	budget -= pathLength
	if budget < 0 {
		return budget
	}
	switch value := value.(type) {
	case table:
		for key, child := range value {
			budget = spendOnPaths(child, pathLength+len(key)+1, budget)
		}
	case []any:
		for _, child := range value {
			budget = spendOnPaths(child, pathLength+1, budget)
		}
	}
	return budget
}

func addTrustedHook(folder *os.Root, path string, config table) error {
	hooks, err := subtable(config, "hooks")
	if err != nil {
		return err
	}
	state, err := subtable(hooks, "state")
	if err != nil {
		return err
	}

	// Codex warns at each start if both files have hooks, so use config.toml if the user already has hooks there.
	source := codexConfigFile
	if len(hooks) > 1 {
		err = addInline(hooks)
	} else {
		source = codexHooksFile
		hooks, err = addToHooksFile(folder)
	}
	if err != nil {
		return err
	}

	for event, eventKey := range codexEventKeys {
		groups, _ := hooks[event].([]any)
		index := slices.IndexFunc(groups, func(g any) bool { return reflect.DeepEqual(g, decodedGroup()) })
		if index < 0 {
			continue // the user wrote this hook, so the user decides whether to trust it
		}
		hash := codexHash(eventKey)
		disableCopies(state, hash, path)
		key := fmt.Sprintf("%s:%s:%d:0", filepath.Join(path, source), eventKey, index)
		state[key] = table{"trusted_hash": hash}
	}
	return nil
}

// subtable gives the table under key, and makes it if there is none.
func subtable(parent table, key string) (table, error) {
	if parent[key] == nil {
		parent[key] = table{}
	}
	child, ok := parent[key].(table)
	if !ok {
		return nil, fmt.Errorf("its %q is not a table", key)
	}
	return child, nil
}

// decodedGroup is the hook's entry in an event's list, as a decoder gives it.
func decodedGroup() table {
	return table{"hooks": []any{table{"type": "command", "command": command}}}
}

// addInline adds the hook to the hooks table of config.toml.
func addInline(hooks table) error {
	for _, event := range codexHooks.events {
		groups, isList := hooks[event].([]any)
		if !isList && hooks[event] != nil {
			return fmt.Errorf("its %q is not a list", event)
		}
		list, err := json.Marshal(groups)
		if err != nil {
			return err
		}
		if !hasHook(string(list)) {
			hooks[event] = append(groups, decodedGroup())
		}
	}
	return nil
}

// addToHooksFile adds the hook to hooks.json, and gives all the hooks that are then in it.
func addToHooksFile(folder *os.Root) (table, error) {
	var file struct {
		Hooks table `json:"hooks"`
	}
	err := update(folder, codexHooksFile, func(text string) (string, error) {
		text, err := codexHooks.withHook(text)
		if err != nil {
			return "", err
		}
		return text, json.Unmarshal([]byte(text), &file)
	})
	return file.Hooks, err
}

// codexHash is Codex's digest of the hook for one event: the SHA-256 of compact JSON with sorted keys,
// in which async and timeout have their default values.
func codexHash(eventKey string) string {
	handler := table{"type": "command", "command": command, "async": false, "timeout": 600}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(table{"event_name": eventKey, "hooks": []table{handler}}) // these types always encode
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(strings.TrimSpace(text.String()))))
}

// disableCopies disables every trusted copy of the hook, since Codex would run each one and so judge a call twice.
// A project's entry is marked as disabled. An entry for the user's settings is deleted, because its key is
// a list index, which may now refer to one of the user's own hooks.
func disableCopies(state table, hash, path string) {
	for key, value := range state {
		entry, _ := value.(table)
		if entry["trusted_hash"] != hash {
			continue
		}
		if strings.HasPrefix(key, filepath.Clean(path)+"/") {
			delete(state, key)
		} else {
			entry["enabled"] = false
		}
	}
}
