package tests

import (
	"regexp"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// approveAll runs a script that must succeed, says yes to all that it asks, and gives the requests' paths. A watcher must be attached.
func approveAll(t *testing.T, s *testbed.Sandbox, script string) (asked []any) {
	t.Helper()
	save := background(t, s.Inside(script))
	done := make(chan struct{})
	go func() { save.end(); close(done) }()
	testbed.Eventually(func() bool {
		for _, request := range openRequests(t, s) {
			asked = append(asked, request["path"])
			answer(t, s, "approve", request["request"].(string))
		}
		select {
		case <-done:
			return true
		default:
			return false
		}
	})
	<-done
	equal(t, "status: "+save.said.String(), save.ProcessState.ExitCode(), 0)
	return asked
}

func TestOneYesCoversAWholeSave(t *testing.T) {
	for _, w := range writers {
		t.Run(w.name, func(t *testing.T) {
			t.Parallel()
			names := "mutate-content"
			if w.name == "vim" { // vim also renames the old file to a backup, and then removes the backup
				names += ", mutate-structure"
			}
			s := w.sandbox(t, testbed.Self(), "rules: [{path: w/**, ask: ["+names+"]}]")
			s.Mount()
			keepTemporariesAtHome(s)
			attachWatcher(t, s)
			asked := approveAll(t, s, w.save)
			equal(t, "content", w.content(s), w.saved)
			// About once in 200 saves, the random suffix of a temp file looks like a real extension, and costs a second question.
			wordy := len(asked) == 2 && regexp.MustCompile(`f\.[a-z]{6,7}$`).MatchString(asked[0].(string))
			if !wordy && len(asked) != 1 || asked[len(asked)-1] != "w/"+w.file {
				t.Errorf("asked about %q", asked)
			}
		})
	}
}

// asksAtRename is asks for a save that is refused only at its end, and so has changed the time of its folder.
func asksAtRename(t *testing.T, s *testbed.Sandbox, script string) string {
	t.Helper()
	const look = "grep -r '' . | sort"
	before := s.Host(look)
	match := requestInLine.FindStringSubmatch(s.Sh(script).Stderr)
	if match == nil {
		t.Fatalf("%s is not asked about", script)
	}
	equal(t, "the backing files", s.Host(look), before)
	return match[1]
}

func TestAnApprovalGivenAfterwardsFitsTheNextTemporary(t *testing.T) {
	s, _ := mounted(t, "rules: [{path: w/**, ask: [mutate-content]}]", files{"w/f": "old\n", "w/g": "old\n"})
	contains(t, answer(t, s, "approve", asksAtRename(t, s, "sed -i s/old/new/ w/f")), "edit on 'w/f'")
	asksAtRename(t, s, "sed -i s/old/new/ w/g")
	asks(t, s, "echo x > w/other")
	s.Works("sed -i s/old/new/ w/f")
	asksAtRename(t, s, "sed -i s/new/newer/ w/f")
	s.Holds("w/f", "new\n")
}

func TestAYesToADiffIsForThatContent(t *testing.T) {
	s, _ := mounted(t, "rules: [{path: w, ask: change}]", files{"w/f": "old\n"})
	id := asksAtRename(t, s, `sed -i 's/old/new\x1b[8m/' w/f`)
	contains(t, answer(t, s, "approve"), "edit on 'w/f'", "\n-old\n+new\\x1b[8m\n")
	answer(t, s, "approve", id)
	asksAtRename(t, s, "sed -i s/old/other/ w/f")
	asks(t, s, "echo other > w/f")
	s.Works(`sed -i 's/old/new\x1b[8m/' w/f`)
	s.Holds("w/f", "new\x1b[8m\n")
}

func TestATempFileThatNobodyApprovedDoesNotStay(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "rules: [{path: w, ask: change}]", files{"w/": ""})
	r := s.Sh("for i in $(seq 17); do mktemp w/tmpXXXXXXXX; done")
	equal(t, "files made", strings.Count(r.Stdout, "\n"), 16)
	contains(t, r.Stderr, "sandboxfs approve")
	equal(t, "left on the host", s.Host("ls w"), "")
}

func TestWatchWaitsForASessionAndFollowsTheNext(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, askToDelete, files{"d/a": "", "d/b": ""})
	watch := background(t, s.Command("sh", "-c", "exec sandboxfs watch 2> ~/said"))
	t.Cleanup(func() { _ = watch.Process.Kill(); watch.end() })
	for i, name := range []string{"d/a", "d/b"} {
		isWaiting := func() bool { return strings.Count(s.Host("cat ~/said || true"), "waiting for a session") == i+1 }
		if !testbed.Eventually(isWaiting) {
			t.Fatal("watch does not wait")
		}
		remove := background(t, s.Inside("rm "+name))
		answer(t, s, "approve", awaitRequests(t, s, 1))
		status, _ := remove.end()
		equal(t, "status", status, 0)
		s.Lacks(name)
	}
}

func TestWatchFollowsSessionsThatRunAtTheSameTime(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, askToDelete, files{"d/a": "", "d/b": ""})
	watch := background(t, s.Command("sh", "-c", "exec sandboxfs watch > ~/said 2>&1"))
	t.Cleanup(func() { _ = watch.Process.Kill(); watch.end() })
	awaitLine := func(text string) {
		t.Helper()
		if !testbed.Eventually(func() bool { return strings.Contains(s.Host("cat ~/said || true"), text) }) {
			t.Fatalf("watch does not show %q", text)
		}
	}
	awaitLine("waiting for a session")
	var removals []*job
	for _, name := range []string{"d/a", "d/b"} {
		removals = append(removals, background(t, s.Inside("rm "+name)))
		awaitLine(name)
	}
	for i, remove := range removals {
		answer(t, s, "approve", awaitRequests(t, s, len(removals)-i))
		status, _ := remove.end()
		equal(t, "status", status, 0)
	}
	equal(t, "files", s.Host("ls d"), "")
}

func TestAYesToAnEditIsNoneToADelete(t *testing.T) {
	for name, c := range map[string]struct{ script, left string }{
		"set aside":         {"mv w/f w/f~; rm w/f~", "w/f~"},
		"over a temporary":  {": > w/f~; mv w/f w/f~; rm w/f~", "w/f~"},
		"through two names": {"mv w/f w/f~; : > w/f.tmp; mv w/f~ w/f.tmp; rm w/f.tmp", "w/f.tmp"},
		"another file":      {"echo old > w/../g; : > w/f~; mv g w/f~; rm w/f~", "g"},
		"after the save":    {"exec perl -e 'open F, \">w/f~\"; open F, \"+<w/f\"; rename \"w/f\", \"w/f~\" or die'", "w/f"},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := mounted(t, "rules: [{path: w/**, ask: [write, delete]}]", files{"w/f": "old"})
			answer(t, s, "approve", asks(t, s, "echo new > w/f"))
			contains(t, s.Sh(c.script).Stderr, "sandboxfs approve")
			equal(t, c.left, strings.TrimSpace(s.Host("cat "+c.left)), "old")
		})
	}
	s, _ := mounted(t, "rules: [{path: f, ask: [write, move], deny: delete}]", files{"f": "old"})
	answer(t, s, "approve", asks(t, s, "echo new > f"))
	s.Refuses("mv f f~", "move on 'f'")
}

func TestAnEarlierSaveDoesNotLetTheNextOneDelete(t *testing.T) {
	s, _ := mounted(t, "rules: [{path: w/**, ask: [mutate-content, mutate-structure]}]", files{"w/f": "old"})
	answer(t, s, "approve", asks(t, s, "echo x > w/f"))
	s.Works("mv w/f w/f~; echo new > w/f; rm w/f~")
	answer(t, s, "approve", asks(t, s, "echo x > w/f"))
	contains(t, s.Sh("mv w/f w/f~; rm w/f~").Stderr, "policy denied delete on 'w/f~'")
	s.Works("mv w/f~ w/f")
	s.Holds("w/f", "new\n")
}

func TestOneYesMakesANewFileThroughAnyUsualTemporary(t *testing.T) {
	s, _ := mounted(t, "rules: [{path: w/**, ask: [write, move]}]", files{"w/": ""})
	for name, ending := range map[string]string{"a": ".tmp.$$", "b": "-tmp-$$", "c": ".$$.tmp", "d": ".tmp.AbCdEf", "e": ".tmp"} {
		script := "set -e; echo new > w/" + name + ending + "; mv w/" + name + ending + " w/" + name
		contains(t, answer(t, s, "approve", asks(t, s, script)), "write on 'w/"+name+"'")
		s.Works(script)
		s.Holds("w/"+name, "new\n")
	}
}

func TestOneSaveUsesUpNoOtherFilesYes(t *testing.T) {
	s, _ := mounted(t, "rules: [{path: w/**, ask: [mutate-content]}]", files{"w/": ""})
	names := strings.Fields("a b c d e f g h i j")
	for _, name := range names {
		answer(t, s, "approve", asks(t, s, "echo x > w/"+name))
	}
	for _, name := range names {
		s.Works(`perl -MFcntl -e 'sysopen F, "w/tmpabcdefg` + name + `", O_CREAT|O_EXCL|O_RDWR, 0600 and rename "w/tmpabcdefg` + name + `", "w/` + name + `" or die'`)
	}
	equal(t, "files", s.Host("ls w | xargs"), strings.Join(names, " ")+"\n")
}

func TestAYesLetsNoOtherFileBeLeftBesideIt(t *testing.T) {
	s, _ := mounted(t, "default: allow\nrego: root/r.rego\nrules: [{path: w/**, ask: [mutate-content]}]", files{
		"w/f": "old", "r.rego": regoRule("ask", "tilde", `input.tool_name == "Write"; endswith(input.sandboxfs.path, "~")`),
	})
	answer(t, s, "approve", asks(t, s, "echo new > w/f"))
	for _, name := range []string{"f.tmp.sh", "f.tmp.psm1", "f.tmp.config", ".f.tmp.yml", "f_temp.py", "cpu_temp"} {
		s.Refuses("echo x > w/"+name, "write on 'w/"+name+"'")
	}
	s.Refuses("echo x > w/f~", "through 'f~', which a further rule asks about")
	s.Works("echo new > w/f.tmp.123.1766700000; mv w/f.tmp.123.1766700000 w/f")
	s.Holds("w/f", "new\n")
}

func TestAYesToAppendingIsNoneToEmptying(t *testing.T) {
	s, _ := mounted(t, "rules: [{path: f, ask: [mutate-content]}]", files{"f": "old\n"})
	contains(t, answer(t, s, "approve", asks(t, s, "echo new >> f")), "append on 'f'")
	asks(t, s, "true > f")
	asks(t, s, `perl -MFcntl -e 'sysopen F, "f", O_WRONLY|O_APPEND|O_TRUNC or die'`)
	s.Sh(`perl -e 'open F, ">>f"; truncate F, 0; print F "new\n"'`)
	s.Holds("f", "old\nnew\n")
}

func TestOneYesRunsAScriptThatIsOpenedTwice(t *testing.T) {
	s, _ := mounted(t, "rules: [{path: run.sh, ask: [read]}]", files{"run.sh": "#!/bin/sh\necho ran\n"})
	s.Host("chmod +x run.sh")
	answer(t, s, "approve", asks(t, s, "./run.sh"))
	equal(t, "output", s.Works("./run.sh"), "ran\n")
	asks(t, s, "./run.sh")
}
