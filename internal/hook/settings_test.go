package hook

import (
	"encoding/json"
	"strings"
	"testing"
)

var gemini, _ = Find("gemini")

// brief puts a word in place of the long command.
func brief(settings string) string {
	return strings.ReplaceAll(settings, strings.ReplaceAll(command, `"`, `\"`), "OURS")
}

func TestTheHookIsInsertedInTheFilesOwnStyle(t *testing.T) {
	const before = `{
	"z": 1.50, // "hooks": {}
	"url": "http://é/*",
	"hooks": {
		"BeforeTool": [{"hooks": [{"command": "sandboxfs hook"}]}],
		"BeforeAgent": [{"hooks": [{"command": "sandboxfs hook"}]}],
		"AfterTool": [
			{"matcher": "x", "hooks": [{"command": "lint"}]} // mine
		]
	},
	"a": null
}`
	after := strings.Replace(before, "} // mine\n", `}, // mine
			{
				"hooks": [
					{
						"type": "command",
						"command": "OURS"
					}
				]
			}
`, 1)
	for _, dress := range []func(string) string{
		func(s string) string { return s },
		func(s string) string { return byteOrderMark + strings.ReplaceAll(s, "\n", "\r\n") },
	} {
		if got, err := gemini.withHook(dress(before)); err != nil || brief(got) != dress(after) {
			t.Errorf("%v:\n%s", err, brief(got))
		}
	}
}

func TestSettingsThatMakeNoSenseAreAnError(t *testing.T) {
	claude, _ := Find("claude")
	for settings, want := range map[string]string{
		"{\n\"a\": 1,\n}": "line 3 is not valid JSON", "{": "line 1", "{} {}": "line 1", "{\n// note\n}": "line 2", "\xff\xfe{\x00": "line 1",
		"[]": "not a JSON object", `{"hooks":[]}`: `"hooks" is not an object`, `{"hooks":{"PostToolUseFailure":{}}}`: "is not a list",
	} {
		if _, err := claude.withHook(settings); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", settings, err, want)
		}
	}
}

func TestAHookThatAPersonWroteIsNotDoubled(t *testing.T) {
	const settings = `{"hooks":{"BeforeTool":[{"hooks":[{"command":"sandboxfs hook"}]}],"BeforeAgent":[{"hooks":[{"command":"sandboxfs hook"}]}],
		"AfterTool":[7,{"hooks":[{"command":"/opt/sandboxfs hook"}]}]}}`
	if got, err := gemini.withHook(settings); err != nil || got != settings {
		t.Errorf("%v:\n%s", err, got)
	}
}

func TestSettingsWithOnlyTheLaterHookGainTheEarlier(t *testing.T) {
	got, err := gemini.withHook(`{"hooks":{"AfterTool":[{"hooks":[{"command":"sandboxfs hook"}]}]}}`)
	if _, added, _ := strings.Cut(brief(got), `"BeforeTool"`); err != nil || !strings.Contains(added, "OURS") || strings.Count(got, "sandboxfs hook") != 3 {
		t.Errorf("%v:\n%s", err, got)
	}
}

func FuzzTheHookIsAddedOnceAndNothingIsLost(f *testing.F) {
	for _, seed := range []string{
		"{}", "{ }", `{"a":1}`, "{// c\n}", "/**/{/* } */}//", `{"hooks":{}}`, `{"Hooks":{}}`, `{"a":{"hooks":{}}}`, `{"hooks" : {"AfterTool" : [ ] } }`,
		`{"hooks":{"AfterTool":[]},"hooks":{"BeforeTool":[]}}`, `{"\u0068ooks":{"AfterTool":[{"matcher":"sandboxfs hook"}]}}`, `{"a":"\"//"}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, before string) {
		if _, err := parseDocument(before, true); err != nil {
			return
		}
		after, err := gemini.withHook(before)
		if err != nil && strings.HasPrefix(err.Error(), "its ") {
			return
		}
		d, err := parseDocument(after, true)
		var top, hooks map[string]json.RawMessage
		if err != nil || json.Unmarshal([]byte(d.bare), &top) != nil || json.Unmarshal(top["hooks"], &hooks) != nil || !hasHook(string(hooks["AfterTool"])) {
			t.Fatalf("no hook (%v) in:\n%s", err, after)
		}
		if again, _ := gemini.withHook(after); again != after {
			t.Errorf("a second time gives:\n%s", again)
		}
		for i := range len(after) {
			before = strings.TrimPrefix(before, after[i:i+1])
		}
		if before != "" {
			t.Errorf("%q was lost from:\n%s", before, after)
		}
	})
}
