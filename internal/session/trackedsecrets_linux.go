package session

import (
	"fmt"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/policytool/lint"
)

// trackedSecretsWait is how long reading a large repository's index may delay the command's start.
const trackedSecretsWait = 15 * time.Millisecond

// findTrackedSecrets searches, in the background, for a file that the policy makes unreadable but that git has a copy of.
// The function that it returns waits briefly for the result, and warns if there is one. It warns at most once, however often it is called.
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
		if len(findings) > 0 {
			s.options.Warn(fmt.Sprintf("%s; 'sandboxfs policy check' says more", findings[0].Message))
		}
	}
}
