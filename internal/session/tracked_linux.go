package session

import (
	"fmt"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/policytool/lint"
)

// trackedWait is how long a large repository's index may hold up the start.
const trackedWait = 15 * time.Millisecond

// warnOfTracked looks, in the background, for a file that cannot be read and that git
// has a copy of. tell waits a moment for the answer, and gives the warning at most once.
func (s *session) warnOfTracked() (tell func()) {
	found := make(chan []lint.Finding, 1)
	go func() {
		found <- lint.Tracked(s.Root, s.pipeline)
		close(found)
	}()
	deadline := time.Now().Add(trackedWait)
	return func() {
		var findings []lint.Finding
		select {
		case findings = <-found:
		case <-time.After(max(time.Until(deadline), time.Millisecond)):
		}
		if len(findings) > 0 {
			s.options.Warn(fmt.Sprintf("%s; 'sandboxfs policy check' says more", findings[0].Message))
		}
	}
}
