package tests

import (
	"cmp"
	"regexp"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// questionsPerSave has the writers whose temporary says nothing of the file, and so is asked about first.
var questionsPerSave = map[string]int{"os.replace": 2, "git-object": 2}

func TestOneYesCoversAWholeSave(t *testing.T) {
	t.Parallel()
	for _, w := range writers {
		t.Run(w.name, func(t *testing.T) {
			t.Parallel()
			s := w.sandbox(t, testbed.Self(), "rules: [{path: w/**, ask: [mutate-content]}]")
			s.Mount()
			keepTemporariesAtHome(s)
			attachWatcher(t, s)
			save, done := background(t, s.Inside(w.save)), make(chan struct{})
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
			// Once in 200 times, the random letters of these tools' temporaries read like a word.
			wordy := len(asked) == 2 && regexp.MustCompile(`f\.[a-z]{6,7}$`).MatchString(asked[0].(string))
			if !wordy && len(asked) != cmp.Or(questionsPerSave[w.name], 1) || asked[len(asked)-1] != "w/"+w.file {
				t.Errorf("asked about %q", asked)
			}
		})
	}
}

func TestAnApprovalGivenAfterwardsFitsTheNextTemporary(t *testing.T) {
	t.Parallel()
	s, _ := mounted(t, "rules: [{path: w/**, ask: [mutate-content]}]", files{"w/f": "old\n", "w/g": "old\n"})
	contains(t, answer(t, s, "approve", asks(t, s, "sed -i s/old/new/ w/f")), "edit on 'w/f'")
	asks(t, s, "sed -i s/old/new/ w/g")
	asks(t, s, "echo x > w/other")
	s.Works("sed -i s/old/new/ w/f")
	asks(t, s, "sed -i s/new/newer/ w/f")
	s.Holds("w/f", "new\n")
}
