package tests

import (
	"cmp"
	"regexp"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// questionsPerSave lists the writers that need two approvals. Their temp file's name does not contain the
// target's name, so the server asks about the temp file first.
var questionsPerSave = map[string]int{"os.replace": 2, "git-object": 2}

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
			save := background(t, s.Inside(w.save))
			done := make(chan struct{})
			go func() { save.end(); close(done) }()
			var asked []any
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
			equal(t, "content", w.content(s), w.saved)
			// About once in 200 saves, the random suffix of a temp file looks like a real extension, and costs a second question.
			wordy := len(asked) == 2 && regexp.MustCompile(`f\.[a-z]{6,7}$`).MatchString(asked[0].(string))
			if !wordy && len(asked) != cmp.Or(questionsPerSave[w.name], 1) || asked[len(asked)-1] != "w/"+w.file {
				t.Errorf("asked about %q", asked)
			}
		})
	}
}

func TestAnApprovalGivenAfterwardsFitsTheNextTemporary(t *testing.T) {
	s, _ := mounted(t, "rules: [{path: w/**, ask: [mutate-content]}]", files{"w/f": "old\n", "w/g": "old\n"})
	contains(t, answer(t, s, "approve", asks(t, s, "sed -i s/old/new/ w/f")), "edit on 'w/f'")
	asks(t, s, "sed -i s/old/new/ w/g")
	asks(t, s, "echo x > w/other")
	s.Works("sed -i s/old/new/ w/f")
	asks(t, s, "sed -i s/new/newer/ w/f")
	s.Holds("w/f", "new\n")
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
		s.Works(`perl -e 'open F, ">w/tmpabcdefg` + name + `" and rename "w/tmpabcdefg` + name + `", "w/` + name + `" or die'`)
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
