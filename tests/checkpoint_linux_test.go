package tests

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func TestEachCheckpointCanBeGoneBackTo(t *testing.T) {
	testbed.NeedPrograms(t, "python3", "getfattr", "setfacl")
	stretches := []string{
		everyChange,
		"echo 2 >> other; mv moved again; rm -r new saved; echo 2 > made; echo 2 >> linked; chmod 700 mode; mv one two",
		"rm other; echo 3 >> again/b; mv again folder; echo 3 >> made; mkdir new; echo 3 > saved; rm third",
	}
	for name, order := range map[string][]int{"one by one": {2, 1, 0}, "all at once": {0}, "from the middle": {1, 0}} {
		t.Run(name, func(t *testing.T) {
			testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
				s := u.NewSandbox(t, "", nil)
				t.Cleanup(func() { s.Host("chmod -R u+rwX .") })
				withEverything(s)
				s.Mount()
				var pictures []string
				for i, script := range stretches {
					pictures = append(pictures, picture(s))
					answer(t, s, "checkpoint", fmt.Sprint("at", i))
					s.Works(script)
				}
				s.Unmount()
				for _, i := range order {
					undone(t, s, 0, "--since", fmt.Sprint("at", i))
					equal(t, fmt.Sprint("back at ", i), picture(s), pictures[i])
				}
				contains(t, undone(t, s, 0), "nothing to undo")
			})
		})
	}
}

func TestAFileThatStaysOpenAcrossACheckpointGoesBackToIt(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open("", files{"old": "0\n"})
		s.Works("exec 3>new 4>>old; echo 1 >&3; echo 1 >&4; sandboxfs checkpoint; echo 2 >&3; echo 2 >&4")
		if s.Mounted != nil {
			s.Unmount()
		}
		contains(t, s.Do("diff", "--last").Stdout, " 1\n+2\n")
		undone(t, s, 0, "--last")
		equal(t, "at the checkpoint", s.Host("cat new old"), "1\n0\n1\n")
		undone(t, s, 0)
		equal(t, "at the start", s.Host("cat *"), "0\n")
	})
}

func TestTheHookMakesACheckpointAtEachPrompt(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", files{"a": "0\n"})
	prompt := func(event, text string) string {
		return fmt.Sprintf(`printf %%s '{"hook_event_name":%q,"prompt":%q}' | sandboxfs hook; `, event, text)
	}
	equal(t, "the hook's output", s.Works(prompt("UserPromptSubmit", "Add one")+"echo 1 >> a; "+
		prompt("BeforeAgent", "Add two\nand more")+"echo 2 >> a; "+prompt("UserPromptSubmit", "Thanks")+prompt("UserPromptSubmit", "Bye")), "")
	listed := s.Do("status").Stdout
	contains(t, listed, "checkpoint  1 at ", "before the prompt 'Add two'\n", "checkpoint  3 at ", "'Bye'")
	omits(t, listed, "Thanks", "checkpoint  4")
	contains(t, undone(t, s, 0, "--last"), "since checkpoint 2 at ")
	s.Holds("a", "0\n1\n")
	contains(t, undone(t, s, 0, "--last"), "nothing to undo since that checkpoint", "--since")
	s.Holds("a", "0\n1\n")
	equal(t, "with no history", runWith(s, prompt("UserPromptSubmit", "Hello"), "--history=off"), testbed.Result{})
}

func TestTheAgentCannotMoveOrCrowdOutACheckpoint(t *testing.T) {
	s, _ := mounted(t, "", files{"a": "0\n"})
	answer(t, s, "checkpoint", "mine")
	s.Works("echo 1 >> a")
	contains(t, s.Sh("sandboxfs checkpoint mine").Stderr, "already, and it stays")
	contains(t, s.Sh("sandboxfs checkpoint 1").Stderr, "starting with a letter")
	flood := s.Works(`for i in $(seq 1001); do exec 3<>.sandboxfs/query; echo '{"op":"checkpoint","name":"n'$i'"}' >&3; read -r reply <&3; done; echo "$reply"`)
	contains(t, flood, "which is the limit")
	s.Works("echo 2 >> a; sandboxfs checkpoint")
	answer(t, s, "checkpoint", "later")
	var status struct{ Checkpoints []struct{ Name, By string } }
	must(t, json.Unmarshal([]byte(answer(t, s, "status", "--json")), &status))
	all := status.Checkpoints
	equal(t, "the first and the last", fmt.Sprint(len(all), all[0], all[1], all[len(all)-1]), "1003 {mine person} {n1 sandbox} {later person}")
	undone(t, s, 0, "--since", "mine")
	s.Holds("a", "0\n")
	contains(t, undone(t, s, 2, "--since", "mien"), "has no checkpoint 'mien'")
}

func TestDiffAndUndoPassOverSessionsThatChangedNothing(t *testing.T) {
	s := withRepository(t, testbed.Ordinary())
	s.Works("echo 1 >> a")
	s.Host("touch b")
	s.Works("git status; : > temporary; rm temporary; : 3<>b")
	s.Works("true")
	runWith(s, "cat a", "--history=off")
	contains(t, s.Do("diff").Stdout, "+1\n")
	contains(t, undone(t, s, 0), "restore  a\n")
	if said := undone(t, s, 0); !strings.Contains(said, "nothing to undo") {
		t.Errorf("a second undo went further back:\n%s", said)
	}
}

func TestThePersonCanTakeANameThatTheAgentHasUsed(t *testing.T) {
	s, _ := mounted(t, "", files{"a": "0\n"})
	s.Works("sandboxfs checkpoint safe; echo 1 >> a")
	answer(t, s, "checkpoint", "safe")
	s.Works("echo 2 >> a")
	undone(t, s, 0, "--since", "safe")
	s.Holds("a", "0\n1\n")
}

func TestACheckpointsNumberNeverLeadsToAnOlderSession(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", nil)
	s.Works("sandboxfs checkpoint; touch a; sandboxfs checkpoint old; touch b")
	s.Works("sandboxfs checkpoint; touch c")
	contains(t, undone(t, s, 2, "--since", "2"), "has no checkpoint '2'")
	undone(t, s, 0, "--since", "old")
	equal(t, "the files", s.Host("ls"), "a\nc\n")
}

func TestALongSessionStaysTheDefaultAfterAShortOne(t *testing.T) {
	s, _ := mounted(t, "", files{"a": "0\n", "b": "0\n"})
	runWith(s, "echo wanted >> b")
	answer(t, s, "checkpoint")
	s.Works("echo bad >> a")
	contains(t, undone(t, s, 0, "--last"), "this is session ")
	equal(t, "the files", s.Host("cat a b"), "0\n0\nwanted\n")
	answer(t, s, "policy", "reload")
}
