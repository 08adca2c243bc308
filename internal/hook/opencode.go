package hook

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
)

const (
	pluginFile = "sandboxfs.js"
	// pluginEntry names the plugin in a settings file beside it.
	pluginEntry = "./" + pluginFile
	maxBrackets = 20_000
)

//go:embed plugin.js
var pluginTemplate string

// opencodeSettings are in rising order of precedence. One file's list of plugins replaces an earlier file's.
var opencodeSettings = []string{"config.json", "opencode.json", "opencode.jsonc"}

// opencodeNpmrc is for the folder of opencode's settings alone. opencode installs a package there, and waits
// for that before it loads any plugin. With no network, npm's retries would delay each start by over a minute.
const opencodeNpmrc = "fetch-retries=0\nfetch-timeout=15000\n"

// plugin gives the source of the opencode plugin that runs the hook.
func plugin() string {
	return strings.Replace(pluginTemplate, `"COMMAND"`, strconv.Quote(command), 1)
}

// projectPlugin leaves a plugin that exists as it is, since a person may have adjusted it.
func projectPlugin(text string) (string, error) {
	if text == "" {
		return plugin(), nil
	}
	if !strings.Contains(text, "sandboxfs hook") {
		return "", errors.New("it is some other plugin")
	}
	return text, nil
}

// enableOpencode writes the plugin at the top of folder and names it in the settings.
// The plugins folder is of no use for this, because the sandbox sees the host's there.
func enableOpencode(folder *os.Root, _ string) error {
	err := update(folder, pluginFile, func(string) (string, error) { return plugin(), nil })
	if err != nil {
		return err
	}
	err = update(folder, ".npmrc", func(text string) (string, error) {
		if strings.Contains(text, "fetch-retries") {
			return text, nil
		}
		return opencodeNpmrc + text, nil
	})
	if err != nil {
		return err
	}
	name, err := settingsWithPlugins(folder)
	if err != nil {
		return err
	}
	return update(folder, name, withPlugin)
}

// settingsWithPlugins names the file whose list of plugins is in force. If none has a list, it names
// the file of least precedence, so that a list which the person adds later is not hidden.
func settingsWithPlugins(folder *os.Root) (string, error) {
	for _, name := range slices.Backward(opencodeSettings) {
		text, _, err := readSettings(folder, name)
		if err != nil {
			return "", fmt.Errorf("%s: %w", name, err)
		}
		settings, err := parseWithComments(text)
		if err != nil {
			return "", fmt.Errorf("%s: %w", name, err)
		}
		if settings.Find("/plugin") != nil {
			return name, nil
		}
	}
	return opencodeSettings[0], nil
}

func withPlugin(text string) (string, error) {
	settings, err := parseWithComments(text)
	if err != nil {
		return "", err
	}
	patch := table{"op": "add", "path": "/plugin", "value": []string{pluginEntry}}
	if plugins := settings.Find("/plugin"); plugins != nil {
		list, isList := plugins.Value.(*hujson.Array)
		if !isList {
			return "", errors.New(`its "plugin" is not a list`)
		}
		if slices.ContainsFunc(list.Elements, isPluginEntry) {
			return text, nil
		}
		patch = table{"op": "add", "path": "/plugin/-", "value": pluginEntry}
	}
	encoded, err := json.Marshal([]table{patch})
	if err != nil {
		return "", err
	}
	err = settings.Patch(encoded)
	return settings.String(), err
}

func isPluginEntry(element hujson.Value) bool {
	literal, ok := element.Value.(hujson.Literal)
	return ok && literal.String() == pluginEntry
}

func parseWithComments(text string) (hujson.Value, error) {
	text = strings.TrimPrefix(text, byteOrderMark)
	if strings.TrimSpace(text) == "" {
		text = "{}\n"
	}
	// The parser recurses without a limit, so a hostile file could overflow the stack.
	if strings.Count(text, "[")+strings.Count(text, "{") > maxBrackets {
		return hujson.Value{}, fmt.Errorf("it has more than %d lists and objects", maxBrackets)
	}
	settings, err := hujson.Parse([]byte(text))
	if errors.Is(err, io.ErrUnexpectedEOF) {
		// hujson rejects a line comment that ends the file without a newline.
		if ended, err := hujson.Parse([]byte(text + "\n")); err == nil {
			return ended, nil
		}
	}
	return settings, err
}
