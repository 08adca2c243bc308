package query

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/inspect"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/policy"
)

// regoProject judges calls under rules in Rego. Its top directory holds root, home and other.
type regoProject struct {
	t    *testing.T
	top  string
	view *inspect.View
	// context is added to each event.
	context string
	canAsk  bool
}

// newRegoProject takes rules of the form "ACTION if BODY". In rules and calls, TOP stands for the top directory.
func newRegoProject(t *testing.T, fallback string, rules ...string) *regoProject {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	top, err := filepath.EvalSymlinks(t.TempDir())
	check(err)
	text := "package agentjail\nname := input.tool_name\nfile := input.tool_input.file_path\n"
	for i, rule := range rules {
		action, body, _ := strings.Cut(strings.ReplaceAll(rule, "TOP", top), " if ")
		text += fmt.Sprintf("candidate contains {\"action\": %q, \"rule_id\": \"r%d\"} if { %s }\n", action, i, body)
	}
	files := map[string]string{"a.rego": text, "p.yaml": "rego: a.rego\ndefault: " + fallback, "root/.git/HEAD": "", "root/src/old": "", "other/x": ""}
	for name, content := range files {
		check(os.MkdirAll(filepath.Dir(filepath.Join(top, name)), 0o755))
		check(os.WriteFile(filepath.Join(top, name), []byte(content), 0o644))
	}
	root := top + "/root"
	check(os.Symlink("../other", root+"/out"))
	check(os.Symlink("../home", top+"/other/home"))
	check(os.Symlink("../root", top+"/other/back"))

	stack, err := policy.Load(policy.Spec{Root: root, Flag: top + "/p.yaml"})
	check(err)
	pipeline, err := guard.Compile(stack, guard.Session{Root: root})
	check(err)
	backing, err := tree.Open(root)
	check(err)
	t.Cleanup(func() { backing.Close() })
	view := &inspect.View{Authorizer: &authz.Authorizer{Pipeline: pipeline, Tree: backing}, Root: root}
	return &regoProject{t: t, top: top, view: view, canAsk: true}
}

// expect checks lines of the form "VERDICT TOOL INPUT". The verdict "error" is a denial by a rule that has failed.
func (p *regoProject) expect(lines ...string) {
	p.t.Helper()
	for _, line := range lines {
		words := strings.SplitN(strings.ReplaceAll(line, "TOP", p.top), " ", 3)
		request := Request{
			Root:   quote.Text(p.view.Root),
			Home:   quote.Text(p.top + "/home"),
			CanAsk: p.canAsk,
			Event:  fmt.Appendf(nil, `{%s"cwd":%q,"tool_name":%q,"tool_input":%s}`, p.context, p.view.Root, words[1], words[2]),
		}
		var record audit.Record
		reply, err := AnswerCall(request, func(call *inspect.Call) (audit.Record, error) {
			record = p.view.DecideCall(call)
			return record, nil
		})
		got := fmt.Sprint(reply.Verdict)
		if strings.Contains(string(record.Reason), " failed: ") {
			got = "error"
		}
		if got != words[0] || err != nil {
			p.t.Errorf("%s: got %s (%s)", line, got, cmp.Or[any](err, record.Reason))
		}
	}
}

func patch(headers ...string) string {
	return fmt.Sprintf(`apply_patch {"command":%q}`, "*** Begin Patch\n*** "+strings.Join(headers, "\n*** ")+"\n*** End Patch")
}

func TestRegoSeesWhereAPathLeads(t *testing.T) {
	p := newRegoProject(t, "ask",
		`allow if startswith(file, concat("", [input.cwd, "/"]))`,
		`allow if startswith(file, "TOP/scratch/")`,
		`deny if file == "TOP/home/key"`,
		`deny if input.tool_input.path == "TOP/home/key"`)
	p.expect(
		`allow Write {"file_path":"TOP/root/new"}`,
		`allow Write {"file_path":"new"}`,
		`allow Write {"file_path":"../scratch/x"}`,
		`allow Write {"path":"TOP/scratch/x"}`,
		`ask Write {"file_path":"TOP/root/../other/x"}`,
		`ask Write {"file_path":"TOP/root/out/x"}`,
		`ask Write {"file_path":"TOP/root/out/../x"}`,
		`deny Read {"file_path":"~/key"}`,
		`deny Read {"file_path":"out/../home/key"}`,
		`deny Read {"file_path":"TOP/other/home/key"}`,
		`deny Read {"file_path":"TOP/other/back/.env/../../home/key"}`,
		`deny Write {"file_path":"TOP/other/back/.npmrc/../.sandboxfs/x"}`,
		`deny mcp__fs__read {"path":"~/key"}`,
		`ask mcp__fs__read {"file_path":"TOP/root/\u0000"}`,
		`ask mcp__fs__read {"file_path":"~someone/x"}`,
	)
}

func TestTheServerFollowsNoSymlinkOutsideTheRootForASandbox(t *testing.T) {
	p := newRegoProject(t, "allow", `deny if file == "TOP/home/key"`, `ask if file == "TOP/other/x"`)
	p.view.Asker = &inspect.Asker{OwnsAll: true}
	p.expect(`allow Read {"file_path":"TOP/other/home/key"}`, `ask Read {"file_path":"out/x"}`, `deny Read {"file_path":"../home/key"}`)
}

func TestRegoSeesEachHarnesssToolUnderOneName(t *testing.T) {
	p := newRegoProject(t, "allow",
		`deny if name in {"Read", "Write", "Edit"}; file == "TOP/home/key"`,
		`deny if name in {"Glob", "Grep"}; input.tool_input.path == "TOP/home"`,
		`deny if name == "Edit"; input.tool_input.new_string == "bad"`,
		`deny if name in {"WebSearch", "Agent", "mcp__db__drop"}`,
		`deny if name == "Edit"; input.tool_input.file_paths[_] == "TOP/other/x"`)
	p.expect(
		`deny read_file {"absolute_path":"TOP/home/key"}`,
		`deny view_image {"path":"~/key"}`,
		`deny write {"filePath":"../home/key"}`,
		`deny NotebookEdit {"notebook_path":"~/key"}`,
		`deny edit {"filePath":"src/old","newString":"bad"}`,
		`allow edit {"filePath":"src/old","newString":"good"}`,
		`deny list_directory {"dir_path":"~"}`,
		`deny grep_search {"dir_path":"../home"}`,
		`deny google_web_search {}`,
		`deny collaborationspawn_agent {}`,
		`deny `+patch("Add File: new", "Delete File: ../home/key"),
		`deny `+patch("Update File: out/x"),
		`allow `+patch("Add File: out/x"),
	)
	p.context = `"mcp_context":{"server_name":"db","tool_name":"drop"},`
	p.expect(`deny mcp_db_drop {}`)
}

func TestRulesForAHarnesssOwnNamesAndRawPathsStillFire(t *testing.T) {
	newRegoProject(t, "ask",
		`deny if name == "write_file"; file == "../other/x"`,
		`deny if name == "Bash"; contains(input.tool_input.command, "~/key")`,
		`allow if name == "web_fetch"`,
		`allow if name == "read"; startswith(input.tool_input.filePath, "~/notes/")`,
		`allow if name == "Bash"; input.tool_input.command == "ls ~"`,
	).expect(
		`deny write_file {"file_path":"../other/x"}`,
		`deny run_shell_command {"command":"cat ~/key"}`,
		`allow web_fetch {}`,
		`allow read {"filePath":"~/notes/a"}`,
		`ask read {"filePath":"~/notes/../key"}`,
		`allow bash {"command":"ls ~"}`,
	)
}

func TestAnAllowUnderAnotherNameCoversOnlyWhatTheRuleHasSeen(t *testing.T) {
	newRegoProject(t, "deny",
		`allow if name == "Write"; startswith(file, "TOP/scratch/")`,
		`ask if name == "Write"; file == "TOP/asked"`,
		`allow if name == "WebFetch"; not input.tool_input.url == "https://a.test"`,
	).expect(
		`allow `+patch("Add File: ../scratch/a", "Add File: ../scratch/b"),
		`ask `+patch("Add File: ../scratch/a", "Add File: ../asked"),
		`deny `+patch("Add File: ../scratch/a", "Add File: ../other/b"),
		`deny `+patch("Add File: ../asked", "Add File: ../other/b"),
		`deny web_fetch {"prompt":"https://a.test"}`,
	)
}

func TestAnAskAboutAPatchsFileIsLeftToTheMount(t *testing.T) {
	p := newRegoProject(t, "allow", `ask if name == "Edit"`)
	p.canAsk = false
	p.expect(`allow `+patch("Update File: src/old", "Add File: new"), `deny `+patch("Update File: ../other/x"))
}

func TestRegoSeesACommandsProgramsHomeAndRepository(t *testing.T) {
	newRegoProject(t, "allow",
		`deny if "frob" in input.command_binaries`,
		`deny if contains(input.tool_input.command, "TOP/home/key")`,
		`ask if input.repo_root == "TOP/root"; input.cwd == "TOP/root"; input.command_binaries == ["pwd"]`,
	).expect(
		`deny Bash {"command":"make && sudo /opt/frob now"}`,
		`deny run_shell_command {"command":"sh -c frob"}`,
		`allow Bash {"command":"echo frob a~/key ~a/key $HOMES/key"}`,
		`deny Bash {"command":"cat ~/key"}`,
		`deny Bash {"command":"cat <~/key"}`,
		`deny Bash {"command":"cat \"${HOME}/key\""}`,
		`ask bash {"command":"pwd","workdir":"/"}`,
		`error Bash {"command":"frob; if"}`,
	)
	newRegoProject(t, "allow", `deny if name == "Read"`).expect(`allow Bash {"command":"frob; if"}`)
}
