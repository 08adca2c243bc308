package notify

import (
	"crypto/sha256"
	"slices"
	"sync"
	"time"
)

const (
	maxLines = 5
	lastLine = "sandboxfs: more operations were refused; run 'sandboxfs why' to see them"
	// quietSpell separates one command of a long-lived shell or agent from its next.
	quietSpell   = 2 * time.Second
	maxProcesses = 4096
)

// told remembers what each process has heard lately, so that rm -rf does not bury the agent in lines.
type told struct {
	mu        sync.Mutex
	processes map[Process]*heard
}

type heard struct {
	lines   [][sha256.Size]byte // digests, as a line may be long
	refused time.Time
}

// next returns what p should be told about a refusal, if anything.
func (t *told) next(p Process, line string, now time.Time) (string, bool) {
	digest := sha256.Sum256([]byte(line))
	t.mu.Lock()
	defer t.mu.Unlock()
	h := t.lately(p, now)
	if len(h.lines) > maxLines || slices.Contains(h.lines, digest) {
		return "", false
	}
	if h.lines = append(h.lines, digest); len(h.lines) > maxLines {
		return lastLine, true
	}
	return line, true
}

// lately makes room by forgetting everyone, which at worst tells a process again.
func (t *told) lately(p Process, now time.Time) *heard {
	h := t.processes[p]
	if h == nil || now.Sub(h.refused) >= quietSpell {
		if t.processes == nil || len(t.processes) >= maxProcesses {
			t.processes = map[Process]*heard{}
		}
		h = &heard{}
		t.processes[p] = h
	}
	h.refused = now
	return h
}
