package notify

import (
	"crypto/sha256"
	"slices"
	"sync"
	"time"
)

const (
	// maxLines is how many different refusals a process is told of. The next one gets overflowLine, and the rest nothing.
	maxLines     = 5
	overflowLine = "sandboxfs: more operations were refused; run 'sandboxfs why' to see them"
	// quietPeriod without a refusal resets a process's history, so that a long-lived shell or agent is told again at its next command.
	quietPeriod  = 2 * time.Second
	maxProcesses = 4096
)

// rateLimiter remembers what each process was told recently, so that a command such as rm -rf does not print a line for every file.
type rateLimiter struct {
	mu        sync.Mutex // guards processes and its values
	processes map[Process]*history
}

type history struct {
	lines   [][sha256.Size]byte // digests, because a line may be long
	refused time.Time           // of the last refusal
}

// next returns what p should be told about a refusal, if anything.
func (t *rateLimiter) next(p Process, line string, now time.Time) (string, bool) {
	digest := sha256.Sum256([]byte(line))
	t.mu.Lock()
	defer t.mu.Unlock()
	h := t.historyOf(p, now)
	if len(h.lines) > maxLines || slices.Contains(h.lines, digest) {
		return "", false
	}
	h.lines = append(h.lines, digest)
	if len(h.lines) > maxLines {
		return overflowLine, true
	}
	return line, true
}

// historyOf returns p's recent history, and records a refusal at now. When the table is full it is cleared,
// which at worst repeats a line. The caller holds t.mu.
func (t *rateLimiter) historyOf(p Process, now time.Time) *history {
	h := t.processes[p]
	if h == nil || now.Sub(h.refused) >= quietPeriod {
		if t.processes == nil || len(t.processes) >= maxProcesses {
			t.processes = map[Process]*history{}
		}
		h = &history{}
		t.processes[p] = h
	}
	h.refused = now
	return h
}
