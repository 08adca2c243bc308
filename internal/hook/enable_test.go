package hook

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// seenAt is where the sandbox sees the folder in these tests.
const seenAt = "/home/pat/.agent"

func newFolder(t *testing.T, files map[string]string) *os.Root {
	t.Helper()
	folder, err := os.OpenRoot(t.TempDir())
	testbed.Must(t, err)
	t.Cleanup(func() { _ = folder.Close() })
	for name, text := range files {
		testbed.Must(t, folder.WriteFile(name, []byte(text), 0o600))
	}
	return folder
}

func enable(name string, folder *os.Root) error {
	harness, err := Find(name)
	if err != nil {
		return err
	}
	return harness.Enable(folder, seenAt)
}

func textOf(t *testing.T, folder *os.Root, name string) string {
	t.Helper()
	text, err := folder.ReadFile(name)
	testbed.Must(t, err)
	return string(text)
}

func TestEnableKeepsThePersonsSettingsAndWritesOnlyOnce(t *testing.T) {
	const theirHook = `{"hooks":{"PreToolUse":[{"hooks":[{"type":"command","command":"theirs"}]}]}}`
	for _, c := range []struct{ harness, file, text, want string }{
		{"claude", "settings.json", theirHook, "sandboxfs hook"},
		{"gemini", "settings.json", "{} // theirs\n", "sandboxfs hook"},
		{"codex", "hooks.json", theirHook, "sandboxfs hook"},
		{"codex", "config.toml", "model = 'theirs'\n", "trusted_hash"},
		{"opencode", "opencode.jsonc", "{\"plugin\": [\"theirs\",], // note\n}", pluginEntry},
		{"opencode", ".npmrc", "registry=theirs\n", "fetch-retries=0"},
	} {
		folder := newFolder(t, map[string]string{c.file: c.text})
		testbed.Must(t, enable(c.harness, folder))
		text := textOf(t, folder, c.file)
		if !strings.Contains(text, "theirs") || !strings.Contains(text, c.want) {
			t.Errorf("%s's %s:\n%s", c.harness, c.file, text)
		}
		first, err := folder.Stat(c.file)
		testbed.Must(t, err)
		testbed.Must(t, enable(c.harness, folder))
		second, err := folder.Stat(c.file)
		testbed.Must(t, err)
		if !os.SameFile(first, second) {
			t.Errorf("%s's %s was written again:\n%s", c.harness, c.file, textOf(t, folder, c.file))
		}
	}
}

func codexState(t *testing.T, folder *os.Root) map[string]table {
	t.Helper()
	var config struct {
		Hooks struct{ State map[string]table }
	}
	testbed.Must(t, toml.Unmarshal([]byte(textOf(t, folder, codexConfigFile)), &config))
	return config.Hooks.State
}

func TestCodexTrustsOnlyThisHookAndRunsOneCopy(t *testing.T) {
	const (
		moved   = seenAt + "/hooks.json:pre_tool_use:0:0"
		ours    = seenAt + "/hooks.json:pre_tool_use:1:0"
		project = "/project/.codex/hooks.json:pre_tool_use:0:0"
	)
	hash := codexHash("pre_tool_use")
	trust := func(key string) string { return "[hooks.state.'" + key + "']\ntrusted_hash = '" + hash + "'\n" }
	folder := newFolder(t, map[string]string{
		codexConfigFile: trust(moved) + trust(project),
		codexHooksFile:  `{"hooks":{"PreToolUse":[{"hooks":[{"type":"command","command":"theirs"}]}]}}`,
	})
	testbed.Must(t, enable("codex", folder))
	state := codexState(t, folder)
	if state[ours]["trusted_hash"] != hash || state[moved] != nil || state[project]["enabled"] != false || len(state) != 4 {
		t.Errorf("got %v", state)
	}
}

func TestCodexsHookJoinsThoseInItsConfig(t *testing.T) {
	folder := newFolder(t, map[string]string{
		codexConfigFile: "[[hooks.PreToolUse]]\n[[hooks.PreToolUse.hooks]]\ntype = 'command'\ncommand = 'theirs'\n",
	})
	testbed.Must(t, enable("codex", folder))
	testbed.Must(t, enable("codex", folder))
	state := codexState(t, folder)
	if state[seenAt+"/config.toml:pre_tool_use:1:0"] == nil || state[seenAt+"/config.toml:post_tool_use:0:0"] == nil || len(state) != 3 {
		t.Errorf("got %v", state)
	}
	if _, err := folder.Lstat(codexHooksFile); err == nil {
		t.Error("hooks.json was made too")
	}
}

func TestThePluginJoinsTheListThatIsInForce(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"config.json":    {"opencode.jsonc": `{"model": "m"}`},
		"opencode.json":  {"config.json": `{"plugin": []}`, "opencode.json": `{"plugin": [["a", {}]]}`, "opencode.jsonc": "{}"},
		"opencode.jsonc": {"opencode.json": `{"plugin": []}`, "opencode.jsonc": `{"plugin": []}`},
	} {
		folder := newFolder(t, files)
		testbed.Must(t, enable("opencode", folder))
		for _, name := range opencodeSettings {
			text, _ := folder.ReadFile(name)
			if strings.Contains(string(text), pluginEntry) != (name == want) {
				t.Errorf("want the plugin in %s alone, and %s has %q", want, name, text)
			}
		}
	}
}

func TestEnableRefusesWhatTheSandboxMayHavePlanted(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "outside")
	testbed.Must(t, os.WriteFile(outside, nil, 0o600))
	holding := func(text string) func(string) error {
		return func(path string) error { return os.WriteFile(path, []byte(text), 0o600) }
	}
	plants := map[string]func(path string) error{
		"a symlink":   func(path string) error { return os.Symlink(outside, path) },
		"a FIFO":      func(path string) error { return syscall.Mkfifo(path, 0o600) },
		"a huge file": holding(strings.Repeat(" ", maxSettings+1)),
		"deep lists":  holding(strings.Repeat("[", maxSettings)),
		"deep values": holding("a = " + strings.Repeat("[", maxSettings-4)),
		"deep keys":   holding(strings.Repeat("a.", 100_000) + "a = 1"),
	}
	for harness, file := range map[string]string{"claude": "settings.json", "codex": "config.toml", "opencode": "opencode.json"} {
		for what, plant := range plants {
			folder := newFolder(t, nil)
			testbed.Must(t, plant(filepath.Join(folder.Name(), file)))
			err := enable(harness, folder)
			if err == nil || !strings.Contains(err.Error(), file) {
				t.Errorf("%s with %s: got %v", harness, what, err)
			}
		}
	}
	text, err := os.ReadFile(outside)
	if err != nil || len(text) > 0 {
		t.Errorf("the file outside has %q (%v)", text, err)
	}
}

func TestThePluginIsAddedWithoutReformattingTheSettings(t *testing.T) {
	const entry = `"` + pluginEntry + `"`
	for before, want := range map[string]string{
		"{\r\n\t// note\r\n\t\"plugin\": [ \"a\" ], /* b */\r\n}\r\n": "{\r\n\t// note\r\n\t\"plugin\": [ \"a\"," + entry + " ], /* b */\r\n}\r\n",
		byteOrderMark + `{"plugin": [], "n": 1.50}`:                   `{"plugin": [` + entry + `], "n": 1.50}`,
		"{\"plugin\": [" + entry + ",],} // note\n":                   "{\"plugin\": [" + entry + ",],} // note\n",
		"{\"plugin\": []} // note":                                    "{\"plugin\": [" + entry + "]} // note\n",
	} {
		if got, err := withPlugin(before); err != nil || got != want {
			t.Errorf("%q: got %q, %v; want %q", before, got, err, want)
		}
	}
}
