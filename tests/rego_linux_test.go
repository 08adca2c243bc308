package tests

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func regoCandidate(action, id, condition string) string {
	return fmt.Sprintf("candidate contains r if {\n\t%s\n\tr := {\"action\": %q, \"rule_id\": %q, \"reason\": \"not today\"}\n}\n", condition, action, id)
}

func regoRule(action, id, condition string) string {
	return "package agentjail\n" + regoCandidate(action, id, condition)
}

const changesTests = `input.tool_name in {"Write", "Edit"}; startswith(input.tool_input.file_path, concat("/", [input.cwd, "tests", ""]))`

func TestARegoRuleDeniesAWriteThatYAMLAllows(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open("default: allow\nrego: root/rules\nrules: [{path: tests, allow: [read, search, mutate-content, mutate-structure]}]", files{
			"rules/a.rego": regoRule("deny", "custom/a/tests", changesTests), "tests/a.py": "old", "other/b.py": "",
		})
		for _, script := range []string{"echo x > tests/a.py", "rm tests/a.py", "mv other/b.py tests/", "mv tests gone", "mv other tests/sub"} {
			s.Refuses(script, "rule 'custom/a/tests': not today")
		}
		s.Refuses("touch rules/b.rego", "locked")
		equal(t, "what is still allowed", s.Works("cat tests/a.py; echo x > other/b.py; mv other moved"), "old")
		contains(t, s.Works("sandboxfs inspect tests/a.py; cat .sandboxfs/README"), "a.rego:4", "rules in Rego have their say: custom/a/tests")
	})
}

func TestTheMountResolvesCandidates(t *testing.T) {
	in := func(paths string) string { return "input.sandboxfs.path in {" + paths + "}" }
	s, _ := mounted(t, "rego: root/r.rego",
		files{"allowed": "yes", "asked": "", "denied": "", "nobody": "", "r.rego": regoRule("allow", "a", in(`"allowed", "asked", "denied"`)) +
			regoCandidate("ask", "b", in(`"asked", "denied"`)) + regoCandidate("deny", "d", in(`"denied"`)) + regoCandidate("deny", "c", in(`"denied"`)) +
			regoCandidate("deny", "s", `input.session_id == ""`)})
	equal(t, "output", s.Works("cat allowed; ls"), "yesallowed\nasked\nnobody\nr.rego\n")
	s.Refuses("cat asked", "rule 'b': not today — alternative: ask the user")
	s.Refuses("cat denied", "rule 'c': not today")
	s.Refuses("cat nobody", "default policy is ask")
	recorded(t, s.Log(), map[string]any{"path": "denied", "guard": "rules", "rule_id": "c"})
}

func TestAnAddedRuleStopsFiringOnceDisabledAndALockedOneCannotBe(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, "", files{"tests/a.py": "old", "frozen.rego": regoRule("deny", "custom/frozen/tests", changesTests)})
		answer(t, s, "policy", "add", "frozen.rego")
		m := s.Mount()
		s.Refuses("echo x > tests/a.py", "custom/frozen/tests")
		answer(t, s, "policy", "disable", "custom/frozen/tests")
		equal(t, "status of disabling a locked rule", s.Do("policy", "disable", "file_policy/self_protection").Status, 1)
		s.Host(`echo '  - "file_policy/*"' >> ~/.config/sandboxfs/config.yaml`)
		s.Refuses("echo x > tests/a.py", "custom/frozen/tests")

		must(t, m.Server.Process.Signal(syscall.SIGHUP))
		if !testbed.Eventually(func() bool { return s.Sh("echo new > tests/a.py").Status == 0 }) {
			t.Error("the rule still fires")
		}
		s.Holds("tests/a.py", "new\n")
		isHeld(t, s, "echo x > .sandboxfs.yaml", ".sandboxfs.yaml")

		answer(t, s, "policy", "enable", "custom/frozen/tests")
		answer(t, s, "policy", "reload")
		s.Refuses("echo x > tests/a.py", "custom/frozen/tests")
		s.Host("echo 'candidate {{' >> ~/.config/sandboxfs/rules/frozen.rego")
		if r := s.Do("policy", "reload"); r.Status != 2 || !strings.Contains(r.Stderr, "the old policy stays in force") {
			t.Errorf("reload of a broken rule: %+v", r)
		}
		s.Refuses("echo x > tests/a.py", "custom/frozen/tests")
		must(t, m.Server.Process.Signal(syscall.SIGTERM))
		m.Wait()
	})
}

func TestAnAddedFileCannotSwitchOffAnotherFilesDeny(t *testing.T) {
	file := func(name, exempt string) string {
		return regoRule("deny", "custom/"+name+"/r", `input.tool_name == "Edit"; not exempt`) + "default exempt := false\nexempt if " + exempt
	}
	s := testbed.Self().NewSandbox(t, "default: allow\nrego: root/own.rego", files{
		"a.txt": "", "own.rego": file("own", `endswith(input.sandboxfs.path, ".md")`), "mine.rego": file("mine", `not endswith(input.sandboxfs.path, ".sql")`),
	})
	answer(t, s, "policy", "add", "mine.rego")
	s.Refuses("echo x > a.txt", "custom/own/r")
	answer(t, s, "policy", "add", "own.rego")
	s.Refuses("echo x > a.txt", "custom/own/r")
}
