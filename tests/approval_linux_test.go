package tests

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

const askToDelete = "rules: [{path: 'd/**', ask: [delete]}]"

var requestInLine = regexp.MustCompile("`sandboxfs approve (\\w+)`")

// asks runs a script that must be refused because it needs approval, and returns the request id from the refusal.
func asks(t *testing.T, s *testbed.Sandbox, script string) string {
	t.Helper()
	match := requestInLine.FindStringSubmatch(s.Refuses(script, "sandboxfs approve").Stderr)
	if match == nil {
		t.FailNow()
	}
	return match[1]
}

func answer(t *testing.T, s *testbed.Sandbox, args ...string) string {
	t.Helper()
	r := s.Do(args...)
	if r.Status != 0 {
		t.Fatalf("%q: %+v", args, r)
	}
	return r.Stdout
}

func openRequests(t *testing.T, s *testbed.Sandbox) (records []map[string]any) {
	for line := range strings.Lines(s.Do("approve", "--json").Stdout) {
		var record map[string]any
		must(t, json.Unmarshal([]byte(line), &record))
		records = append(records, record)
	}
	return records
}

// awaitRequests waits until exactly n requests are open, and returns the id of the first.
func awaitRequests(t *testing.T, s *testbed.Sandbox, n int) string {
	t.Helper()
	var open []map[string]any
	hasN := func() bool {
		open = openRequests(t, s)
		return len(open) == n
	}
	if !testbed.Eventually(hasN) {
		t.Fatalf("want %d open requests, got %v", n, open)
	}
	if n == 0 {
		return ""
	}
	return open[0]["request"].(string)
}

// job is a command in the background.
type job struct {
	*exec.Cmd
	said bytes.Buffer
}

func background(t *testing.T, cmd *exec.Cmd) *job {
	j := &job{Cmd: cmd}
	cmd.Stdout = &j.said
	cmd.Stderr = &j.said
	must(t, cmd.Start())
	return j
}

func (j *job) end() (status int, said string) {
	_ = j.Wait()
	return j.ProcessState.ExitCode(), j.said.String()
}

// attachWatcher starts sandboxfs watch without a terminal. It returns once watch has printed an event, which proves that watch is attached.
func attachWatcher(t *testing.T, s *testbed.Sandbox) (stop func()) {
	out, err := os.Create(s.Home + "/watched")
	must(t, err)
	defer out.Close()
	watch := s.Command("sandboxfs", "watch")
	watch.Stdout = out
	must(t, watch.Start())
	stop = func() { _ = watch.Process.Kill(); _ = watch.Wait() }
	t.Cleanup(stop)
	if !testbed.Eventually(func() bool {
		// Use chmod, because the kernel refuses an ordinary user's write to this read-only file without asking the server.
		s.Sh("chmod 644 .sandboxfs/README")
		text, _ := os.ReadFile(out.Name())
		return len(text) > 0
	}) {
		t.Fatal("watch shows nothing")
	}
	return stop
}

func TestWithNoWatcherAnAskFailsAtOnceAndSucceedsOnceAfterApprove(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, askToDelete, files{"d/a": "a", "d/b": "b"})
		s.Mount()
		id := asks(t, s, "rm d/a")
		equal(t, "the id of a second attempt", asks(t, s, "rm d/a"), id)
		contains(t, answer(t, s, "approve"), id+"  delete on 'd/a'", "process  rm, pid", "d/** (policy.yaml:1)", "asks for approval of delete")
		contains(t, answer(t, s, "approve", strings.ToUpper(id)), "approved delete on 'd/a'")
		equal(t, "status of a second answer", s.Do("approve", id).Status, 1)
		other := asks(t, s, "rm d/b")
		s.Works("rm d/a; echo again > d/a")
		again := asks(t, s, "rm d/a")

		answer(t, s, "reject", other)
		s.Refuses("rm d/b", "a person has said no")
		answer(t, s, "approve", "--always", again)
		s.Works("rm d/a d/b")

		log := s.Log()
		contains(t, recorded(t, log, map[string]any{"request": id, "event": "approved", "path": "d/a"})["by"].(string), fmt.Sprintf("(uid %d, pid ", u.UID))
		recorded(t, log, map[string]any{"request": other, "event": "rejected"})
		recorded(t, log, map[string]any{"request": id, "verdict": "allow", "op": "unlink"})
		recorded(t, log, map[string]any{"request": again, "verdict": "allow", "path": "d/b"})
		contains(t, answer(t, s, "status", "--json"), `"changes":4,"not_enforced":0`)
		answer(t, s, "log", "verify")
	})
}

func TestARemovalWaitsInWatchForOneKey(t *testing.T) {
	testbed.NeedPrograms(t, "tmux", "bash")
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, askToDelete, files{"d/yes": "", "d/no": "kept", "d/\x1b[2Jx": "", "d/z": ""})
		run := background(t, s.Inside(`touch ready; until [ -e go ]; do sleep 0.02; done
			rm d/yes; rm d/no; rm d/?\[2Jx d/z; touch finished; until [ -e end ]; do sleep 0.02; done`))
		testbed.Eventually(func() bool { _, err := os.Stat(s.Root + "/ready"); return err == nil })
		p := openPane(t, s)
		p.enter("sandboxfs watch", "watching /")
		s.Host("touch go")

		p.await("delete on 'd/yes'")
		contains(t, p.tmux("capture-pane", "-p"), "waiting, ", "process  rm, pid", "rule     d/** (policy.yaml:1)", "asks for approval of delete")
		s.Holds("d/yes", "")
		p.press("Up") // the key's escape sequence ends in A, which watch must not take for "always"
		p.press("y")
		p.await("delete on 'd/no'")
		s.Lacks("d/yes")
		p.press("n")
		p.await(`delete on "d/\x1b[2Jx"`)
		p.press("a")
		p.await("create   finished")
		s.Host("touch end")
		p.await("has ended")
		p.press("q")
		p.await("sandboxfs watch") // the shell's screen is back
		p.enter("echo status $?", "status 0")

		_, said := run.end()
		contains(t, said, "policy denied delete on 'd/no'", "a person has said no")
		equal(t, "what is left", s.Host("ls d"), "no\n")
	})
}

func TestAWaitEndsWithoutAYes(t *testing.T) {
	s, _ := mounted(t, askToDelete, files{"d/a": "a"}, "--ask-timeout", "300ms")
	attachWatcher(t, s)
	id := asks(t, s, "rm d/a")
	recorded(t, s.Log(), map[string]any{"request": id, "event": "waiting"})
	contains(t, answer(t, s, "why"), "nobody answered in time")
	answer(t, s, "approve", id)
	s.Works("rm d/a")

	s, m := mounted(t, askToDelete, files{"d/a": "a"})
	stop := attachWatcher(t, s)
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT} {
		rm := background(t, s.Command("rm", m.Path("d/a")))
		id = awaitRequests(t, s, 1)
		must(t, rm.Process.Signal(syscall.SIGWINCH))
		must(t, rm.Process.Signal(signal))
		rm.end()
		awaitRequests(t, s, 0)
		equal(t, "status of a yes to nobody", s.Do("approve", id).Status, 1)
	}
	recorded(t, s.Log(), map[string]any{"request": id, "event": "withdrawn"})

	rm := background(t, s.Inside("rm d/a"))
	awaitRequests(t, s, 1)
	stop()
	_, said := rm.end()
	contains(t, said, "sandboxfs approve "+id)
	s.Holds("d/a", "a")
}

func TestAWaitingRequestHoldsUpNothingElse(t *testing.T) {
	const policy = "rules: [{path: '**/a', ask: [delete, read]}]"
	s, m := mounted(t, policy, files{"d/e/a": "a", "f/a": "a", "g/b": "b"})
	attachWatcher(t, s)
	s.Works("ls d/e g; stat d/e/a")
	rm := background(t, s.Inside("rm d/e/a"))
	cat := background(t, s.Inside("cat f/a"))
	awaitRequests(t, s, 2)
	s.Host("chmod 600 d/e/a; touch d/e/new; sleep 0.1; rm g/b")
	if !testbed.Eventually(func() bool { _, err := os.Stat(m.Path("g/b")); return err != nil }) {
		t.Error("the host's edit does not show")
	}
	s.Works("echo x > f/new; mv f moved; echo x > d/new")
	equal(t, "requests", len(openRequests(t, s)), 2)

	reload(t, s, "rules: [{path: d/e/a, deny: [delete]}]")
	_, said := rm.end()
	contains(t, said, "denies delete")
	_, said = cat.end()
	equal(t, "what cat read", said, "a")
}

func TestARoutineSignalDoesNotEndAWait(t *testing.T) {
	testbed.NeedPrograms(t, "python3")
	s, m := mounted(t, askToDelete, files{"d/a": "a"})
	attachWatcher(t, s)
	python := background(t, s.Command("python3", "-c", "import os, signal, sys; signal.signal(signal.SIGWINCH, lambda *_: 0); os.unlink(sys.argv[1])",
		m.Path("d/a")))
	id := awaitRequests(t, s, 1)
	must(t, python.Process.Signal(syscall.SIGWINCH))
	s.Works("sleep 0.1")
	answer(t, s, "approve", id)
	status, said := python.end()
	equal(t, "status: "+said, status, 0)
	s.Lacks("d/a")
}

func TestAnApprovalAllowsNoMoreThanWasShown(t *testing.T) {
	const policy = `
rules:
  - {path: "d/**", ask: [move, write]}
  - {path: "e/**", ask: [read, write]}
  - {path: "prod/**", ask: [delete]}
guards: {tool_access: {ask: [delete]}}`
	s, _ := mounted(t, policy, files{"d/a": "a", "d/b": "b", "e/f": "f", "prod/db": "", "junk": "", "junk2": ""})

	answer(t, s, "approve", asks(t, s, "mv d/a here"))
	asks(t, s, "mv d/a there")
	asks(t, s, "echo x > d/a")
	s.Works("mv d/a here")

	answer(t, s, "approve", asks(t, s, "echo x > e/f"))
	contains(t, s.Refuses("exec 3<> e/f", "sandboxfs approve").Stderr, "read on 'e/f' needs approval too")
	contains(t, s.Sh("echo one > e/f; echo two > e/f").Stderr, "sandboxfs approve")
	s.Holds("e/f", "one\n")

	answer(t, s, "approve", "--always", asks(t, s, "rm junk"))
	s.Works("rm junk junk2")
	answer(t, s, "approve", asks(t, s, "rm prod/db"))
	reload(t, s, policy+"\n# changed")
	answer(t, s, "reject", "--always", asks(t, s, "rm prod/db"))
	s.Refuses("rm prod/db", "a person has said no")
}

func TestEveryKindOfAskCanBeApproved(t *testing.T) {
	for name, c := range map[string]struct{ policy, script, want string }{
		"default": {"default: ask", "cat f", "token-1\n"},
		"rego":    {"default: allow\nrego: root/r.rego", "cat f", "token-1\n"},
		"output":  {"guards: {output: {patterns: 'token-[0-9]', action: ask}}", "cat f", "token-1\n"},
		"copy":    {"rules: [{path: f, ask: [read]}]", "cp f g; cat g", "token-1\n"},
		"mkdir":   {"rules: [{path: n, ask: [create_dir]}]", "mkdir n; ls -d n", "n\n"},
		"symlink": {"rules: [{path: n, ask: [link]}]", "ln -s f n; readlink n", "f\n"},
		"chmod":   {"rules: [{path: f, ask: [edit]}]", "chmod 600 f; stat -c %a f", "600\n"},
		"folder":  {"rules: [{path: 'd/*', ask: [move]}]", "mv d e; ls e", "a\nb\n"},
		"counted": {"rules: [{path: f, ask: [delete]}]\nguards: {velocity: {delete: {max: 1, window: 1h}}}", "rm f; rm d/a 2>/dev/null || echo counted", "counted\n"},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := mounted(t, c.policy, files{"f": "token-1\n", "d/a": "", "d/b": "", "r.rego": regoRule("ask", "r", `input.tool_name == "Read"`)})
			answer(t, s, "approve", asks(t, s, "set -e; "+c.script))
			equal(t, "output", s.Works(c.script), c.want)
		})
	}
}

func TestTheAgentCanNeitherAnswerNorFloodTheQueue(t *testing.T) {
	content := files{}
	for i := range 100 {
		content[fmt.Sprint("d/", i)] = ""
	}
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, askToDelete, content)
		r := s.Refuses(`id=$(rm d/0 2>&1 | sed -n 's/.*approve \([a-z0-9]*\).*/\1/p'); echo "id $id."
			sandboxfs approve $id; sandboxfs watch; exec 3<>.sandboxfs/query; echo '{"op":"approve"}' >&3; cat <&3
			rm d/* 2>/dev/null; rm d/99`, "too many requests have no answer yet")
		omits(t, r.Stdout, "id .", "approved")
		contains(t, r.Stdout, "unknown op")
		ids := map[any]bool{}
		for _, record := range s.Log() {
			ids[record["request"]] = true
		}
		delete(ids, nil)
		equal(t, "requests", len(ids), 32)
	})
}

func TestASuspendedSessionDoesNotKeepOthersFromBeingAnswered(t *testing.T) {
	s, _ := mounted(t, askToDelete, files{"d/a": ""})
	id := asks(t, s, "rm d/a")
	asleep := background(t, s.Command(testbed.Program(t), "run", "--session", "asleep", "--root", t.TempDir(), "--", "sh", "-c", "touch began; sleep 60"))
	defer func() { _ = asleep.Process.Kill(); asleep.end() }()
	if !testbed.Eventually(func() bool { return strings.Contains(s.Do("log", "--session", "asleep").Stdout, "began") }) {
		t.Fatal("the other session did not start")
	}
	must(t, asleep.Process.Signal(syscall.SIGSTOP))
	listing := s.Do("approve")
	contains(t, listing.Stdout, id)
	contains(t, listing.Stderr, "session asleep does not answer")
	answer(t, s, "approve", id)
	s.Works("rm d/a")
}
