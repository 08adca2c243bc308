package session

import (
	"fmt"
	"slices"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/policytool/lint"
)

// trackedSecretsWait is how long reading a large repository's index may delay the command's start.
const trackedSecretsWait = 15 * time.Millisecond

// trackedSearch looks, in the background, for a file that the policy makes unreadable but that git has a copy of.
// It also finds the policy files of subfolders, since git's index lists them.
type trackedSearch struct {
	warn     func(string)
	deadline time.Time
	// result is closed after its one value.
	result chan []lint.Finding
}

func (s *session) startTrackedSearch(isQuiet bool) *trackedSearch {
	t := &trackedSearch{warn: s.options.Warn, deadline: time.Now().Add(trackedSecretsWait), result: make(chan []lint.Finding, 1)}
	go func() {
		defer close(t.result)
		if !isQuiet {
			t.result <- lint.Tracked(s.Root, s.Pipeline)
		}
	}()
	return t
}

// reportIfQuick is report, unless the search takes longer than trackedSecretsWait.
func (t *trackedSearch) reportIfQuick() {
	select {
	case findings := <-t.result:
		t.warnOf(findings)
	case <-time.After(max(time.Until(t.deadline), time.Millisecond)):
	}
}

// report waits for the search, and warns of what has not been reported yet.
func (t *trackedSearch) report() { t.warnOf(<-t.result) }

// warnOf names the first finding of each kind.
func (t *trackedSearch) warnOf(findings []lint.Finding) {
	for _, f := range slices.CompactFunc(findings, func(a, b lint.Finding) bool { return a.Check == b.Check }) {
		t.warn(fmt.Sprintf("%s; 'sandboxfs policy check' says more", f.Message))
	}
}
