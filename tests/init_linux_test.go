package tests

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

var starterTree = files{
	".github/workflows/ci.yml": "", "tests/t.py": "", "go.sum": "", "web/yarn.lock": "", "app/migrations/1.sql": "", "vendor/v.go": "", "data/d.csv": "",
	"packages/api/migrations/1.sql": "", "src/main.go": "", "node_modules/yarn.lock": "", "linked": "-> web",
	"sandbox/Cargo.lock": "", "bad\n\x1b[2J\"]{*/uv.lock": "",
}

func TestInitsPolicyHoldsAsWrittenAndWithEachSuggestion(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "", starterTree)
	s.Host("sandboxfs init")
	written := s.Host("cat .sandboxfs.yaml")
	omits(t, written, "node_modules/", "linked", "\x1b")
	s.Refuses("echo x > .github/workflows/ci.yml", "ci.yml")
	s.Works("for f in tests/t.py */*.lock go.sum app/migrations/1.sql vendor/v.go data/d.csv; do echo x > \"$f\"; done; touch n; rm n")

	refused := map[string]string{
		"protect-tests": "echo y > tests/t.py", "no-delete": "rm src/main.go", "vendor": "rm vendor/v.go", `"data"`: "echo y > data/d.csv",
		"go.sum":     "echo y > go.sum || echo y > web/yarn.lock || echo y > sandbox/Cargo.lock || tee bad*/uv.lock",
		"migrations": "echo y > app/migrations/1.sql || echo y >> app/migrations/1.sql || rm app/migrations/1.sql || rm packages/api/migrations/1.sql",
	}
	suggestions := regexp.MustCompile(`(?m)(^  # .*\n)+`).FindAllString(written, -1)
	equal(t, "suggestions", len(suggestions), len(refused))
	switchOn := func(part string) {
		files{".sandboxfs.yaml": strings.Replace(written, part, strings.ReplaceAll(part, "  # ", "  "), 1)}.WriteIn(t, s.Root)
	}
	for _, suggestion := range suggestions {
		switchOn(suggestion)
		for sign, script := range refused {
			if strings.Contains(suggestion, sign) {
				s.Refuses(script, "")
				delete(refused, sign)
			}
		}
	}
	equal(t, "not suggested", fmt.Sprint(refused), "map[]")
	switchOn(written)
	s.Works("echo x > src/main.go; echo x > app/migrations/2.sql; mkdir -p node_modules/a/migrations; rm -r node_modules/a")
}

func TestInitSwitchesOnProtectCIOnlyForWhatItCovers(t *testing.T) {
	for _, name := range []string{
		".gitea/workflows/a", ".forgejo/workflows/a", ".ci/a", ".circleci/a", ".buildkite/a", ".woodpecker/a", "Jenkinsfile",
		".gitlab-ci.yml", ".travis.yml", ".drone.yml", ".woodpecker.yml", "azure-pipelines.yml", "bitbucket-pipelines.yml",
	} {
		s := testbed.Self().NewSandbox(t, "", files{name: ""})
		contains(t, s.Host("sandboxfs init; sandboxfs inspect --json "+name+" || true"), `"mutate-content":"deny"`)
	}
}

func TestInitStaysShortInALargeTree(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "", nil)
	contains(t, s.Host("for i in $(seq 50); do mkdir p$i; touch p$i/go.sum; done; sandboxfs init; cat .sandboxfs.yaml"), `path: ["*/go.sum"]`)
}

// installedHook returns a script that runs the hook command from a harness's settings file, as the harness would.
func installedHook(t *testing.T, s *testbed.Sandbox, file, event string) string {
	t.Helper()
	var settings struct {
		Hooks map[string][]struct{ Hooks []struct{ Command string } }
	}
	must(t, json.Unmarshal([]byte(s.Host("cat "+file)), &settings))
	equal(t, event+" hooks", len(settings.Hooks[event]), 1)
	return fmt.Sprintf(`{ printf '{"hook_event_name":%q,"tool_name":"Read","tool_input":{"file_path":"id_rsa"}}%%1000000s' || echo closed >&2; } | %s`,
		event, settings.Hooks[event][0].Hooks[0].Command)
}

func TestInitsHookWorksWithNothingButTheMount(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open(hookPolicy, files{"kept/deep/a": ""})
		for _, c := range [][3]string{
			{"claude", ".claude/settings.json", "PostToolUse"}, {"claude", ".claude/settings.json", "PostToolUseFailure"},
			{"codex", ".codex/hooks.json", "PostToolUse"}, {"gemini", ".gemini/settings.json", "AfterTool"},
		} {
			s.Host("sandboxfs init --agent " + c[0])
			for _, where := range []string{"cd kept/deep", `export CLAUDE_PROJECT_DIR="$PWD"; cd /`} {
				r := s.Sh("PATH=/usr/bin:/bin; rm kept/deep/a 2>/dev/null; " + where + "; " + installedHook(t, s, c[1], c[2]))
				equal(t, "errors", r.Stderr, "")
				contains(t, hookContext(t, r.Stdout, c[2]), "'kept/deep/a'")
			}
		}
	})
}

func TestInitsHookJudgesACallForEachHarness(t *testing.T) {
	s, _ := mounted(t, "", files{"id_rsa": ""})
	for _, c := range [][3]string{{"claude", ".claude/settings.json", "PreToolUse"}, {"codex", ".codex/hooks.json", "PreToolUse"},
		{"gemini", ".gemini/settings.json", "BeforeTool"}} {
		s.Host("sandboxfs init --agent " + c[0])
		contains(t, s.Sh("PATH=/usr/bin:/bin; "+installedHook(t, s, c[1], c[2])).Stdout, `ecision":"deny"`, "read on 'id_rsa'")
	}
}

// pluginDriver loads two copies of the plugin as opencode does, and prints what the model would get from three calls.
const pluginDriver = `
import fs from "node:fs"
const source = fs.readFileSync(".opencode/plugins/sandboxfs.js", "base64")
const { Sandboxfs } = await import("data:text/javascript;base64," + source)
const instance = { directory: process.cwd() }
const hooks = await Sandboxfs(instance)
console.log("second copy:", Object.keys(await Sandboxfs(instance)).length)

await hooks["tool.execute.before"]({ tool: "read", callID: "1" }, { args: { filePath: "id_rsa" } })
  .catch((error) => console.log("before:", error.message))

const result = { output: "done" }
fs.unlink("kept/a", async () => {
  await hooks["tool.execute.after"]({ tool: "bash", callID: "2", args: {} }, result)
  console.log("after:", JSON.stringify(result.output))

  await hooks["tool.execute.before"]({ tool: "other", callID: "3" }, { args: {} })
  await fs.promises.unlink("kept/b").catch(() => {})
  const part = { type: "tool", tool: "other", id: "p", callID: "3", state: { status: "error", error: "EACCES" } }
  await hooks["experimental.chat.messages.transform"]({}, { messages: [{ parts: [part] }] })
  console.log("failed:", JSON.stringify(part.state.error))
})
`

func TestInitsPluginForOpencodeBlocksAndReports(t *testing.T) {
	testbed.NeedPrograms(t, "node")
	s, _ := mounted(t, "extends: default\n"+hookPolicy, files{"id_rsa": "", "kept/a": "a", "kept/b": "b", "driver.mjs": pluginDriver})
	s.Host("sandboxfs init --agent opencode")
	output := s.Sh("node driver.mjs").Stdout
	contains(t, output, "second copy: 0", "before: sandboxfs: policy denied read on 'id_rsa'")
	contains(t, regexp.MustCompile(`after: "done.*`).FindString(output), "delete on 'kept/a'")
	contains(t, regexp.MustCompile(`failed: "EACCES.*`).FindString(output), "delete on 'kept/b'")
	s.Holds("kept/a", "a")
	equal(t, "outside", s.Host("node driver.mjs"), "second copy: 0\nafter: \"done\"\nfailed: \"EACCES\"\n")
}

func TestInitsHookDoesNothingOutsideASandbox(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", files{".sandboxfs/query": "", ".sandboxfs/bin/sandboxfs": "#!/bin/sh\necho planted\n", "src/": ""})
	s.Host("chmod +x .sandboxfs/bin/sandboxfs; sandboxfs init --agent codex")
	script := "trap '' PIPE; PATH=/usr/bin:/bin; cd src; " + installedHook(t, s, ".codex/hooks.json", "PreToolUse") + " && " +
		installedHook(t, s, ".codex/hooks.json", "PostToolUse")
	for _, shell := range []string{"sh", "bash"} {
		for _, variables := range []string{"", "export SANDBOXFS_ROOT=/nowhere; "} {
			equal(t, shell, s.Finish(s.Command(shell, "-c", variables+script)), testbed.Result{})
		}
	}
}

func TestInitKeepsTheSettingsModeOwnerAndLink(t *testing.T) {
	testbed.NeedRoot(t)
	s := testbed.Self().NewSandbox(t, "", files{"shared/claude.json": `{"model":"m"}`, ".claude/settings.json": "-> ../shared/claude.json"})
	s.Host("chmod 660 shared/claude.json; chown 1000:1000 shared/claude.json; ln shared/claude.json earlier; sandboxfs init --agent claude")
	equal(t, "after", s.Host("stat -c '%a %u:%g' shared/*; readlink .claude/*; grep -c 'sandboxfs hook' shared/claude.json"),
		"660 1000:1000\n../shared/claude.json\n5\n")
	s.Holds("earlier", `{"model":"m"}`) // the hard link keeps the old content, so init replaced the file and did not write in place
	before := testbed.TakeSnapshot(t, s.Root)
	contains(t, s.Host("sandboxfs init --agent claude"), "has the hook already")
	equal(t, "a second time", before.Diff(testbed.TakeSnapshot(t, s.Root)), "")
}

func TestInitTouchesNothingWhereItCannotWriteSafely(t *testing.T) {
	for _, c := range []struct {
		tree files
		says string
	}{
		{files{".claude": "-> ../home"}, "out of the project"},
		{files{".claude/settings.json": "-> ../../home/settings.json"}, "out of the project"},
		{files{".claude/settings.json": "-> ../../home/new.json"}, "a symlink to nothing"},
		{files{".claude/settings.json/": ""}, "not a regular file"},
		{files{".claude": ""}, "not a directory"},
		{files{".claude/settings.json": "{\n\"a\": 1,\n}"}, "line 3 is not valid JSON"},
	} {
		s := testbed.Self().NewSandbox(t, "", c.tree)
		must(t, os.WriteFile(filepath.Join(s.Home, "settings.json"), []byte("{}"), 0o644))
		before := testbed.TakeSnapshot(t, filepath.Dir(s.Root))
		r := s.Do("init", "--agent", "claude")
		equal(t, "status", r.Status, 2)
		contains(t, r.Stderr, ".claude/settings.json is left as it was", c.says)
		equal(t, "changes", before.Diff(testbed.TakeSnapshot(t, filepath.Dir(s.Root))), "")
	}
}
