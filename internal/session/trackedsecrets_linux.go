package session

import (
	"fmt"
	"slices"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/policytool/lint"
)

// trackedSecretsWait is how long reading a large repository's index may delay the command's start.
const trackedSecretsWait = 15 * time.Millisecond

// findTrackedSecrets searches, in the background, for a file that the policy makes unreadable but that git has a copy of.
// It also finds the policy files of subfolders, since git's index lists them.
// The function that it returns waits briefly for the result, and warns of the first of each kind. It does so at most once, however often it is called.
func (s *session) findTrackedSecrets() (warn func()) {
	result := make(chan []lint.Finding, 1)
	go func() {
		result <- lint.Tracked(s.Root, s.Pipeline)
		close(result)
	}()
	deadline := time.Now().Add(trackedSecretsWait)
	return func() {
		var findings []lint.Finding
		select {
		case findings = <-result:
		case <-time.After(max(time.Until(deadline), time.Millisecond)):
		}
		for _, f := range slices.CompactFunc(findings, func(a, b lint.Finding) bool { return a.Check == b.Check }) {
			s.options.Warn(fmt.Sprintf("%s; 'sandboxfs policy check' says more", f.Message))
		}
	}
}
