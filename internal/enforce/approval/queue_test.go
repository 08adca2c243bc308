package approval

import (
	"testing"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/clock"
)

func newQueue() (*Queue, *clock.Manual) {
	manual := clock.NewManual()
	return NewWithClock(MaxWait, func(*audit.Record) error { return nil }, manual), manual
}

func deleting(path string) *Question {
	return &Question{Claims: []Claim{{Path: path, Group: "mutate-structure"}}, Askers: []string{"rule"}, Process: 1}
}

// ask puts a question. Its Wait is nil unless somebody is watching.
func ask(q *Queue, question *Question) (*Wait, Outcome) {
	const wantWait = true
	return q.Put(*question, wantWait)
}

func TestAWaitTimesOutAndLeavesItsRequestOpen(t *testing.T) {
	q, manual := newQueue()
	_, detach := q.Watch()
	defer detach()
	wait, _ := ask(q, deleting("a"))
	manual.Advance(MaxWait - 1)
	select {
	case <-wait.expired:
		t.Error("the wait expired early")
	default:
	}
	manual.Advance(1)
	if outcome := wait.End(nil); outcome.Kind != TimedOut || len(q.Open()) != 1 {
		t.Errorf("got %+v, with %d open requests", outcome, len(q.Open()))
	}
}

func TestAnAnswerLapses(t *testing.T) {
	for answer, ttl := range map[Answer]time.Duration{{Yes: true}: grantTTL, {Yes: false}: refusalTTL} {
		for _, age := range []time.Duration{ttl, ttl + 1} {
			q, manual := newQueue()
			_, outcome := ask(q, deleting("a"))
			if _, err := q.Answer(outcome.ID, answer); err != nil {
				t.Fatal(err)
			}
			manual.Advance(age)
			ruling, found := q.Settled(deleting("a"))
			if found != (age == ttl) || found && ruling.Answer != answer {
				t.Errorf("%+v after %v: got %+v, %v", answer, age, ruling, found)
			}
		}
	}
}

func TestAFullQueueMakesRoomOnceARequestIsOld(t *testing.T) {
	q, manual := newQueue()
	for i := range maxRequests {
		ask(q, deleting(string(rune('A'+i))))
	}
	if _, outcome := ask(q, deleting("one more")); outcome.Kind != Full {
		t.Errorf("at once: %+v", outcome)
	}
	manual.Advance(minRequestAge)
	if _, outcome := ask(q, deleting("one more")); outcome.Kind != Unwatched {
		t.Errorf("later: %+v", outcome)
	}
}

func TestAQuestionThatNoRuleAsksHasNoStandingAnswer(t *testing.T) {
	q, _ := newQueue()
	question := deleting("a")
	question.Askers = nil
	if ruling, found := q.Settled(question); found {
		t.Errorf("got %+v, though nobody has answered", ruling)
	}
}
