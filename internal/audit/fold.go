package audit

import (
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

const (
	// unfoldedChanges is how many changes of a burst get a record each. An edit to one file of a dependency is worth reading.
	unfoldedChanges = 200
	// burstGap is the pause that ends a burst.
	burstGap = 5 * time.Second
	// maxBursts bounds the folders that are remembered. A project has a __pycache__ in each package.
	maxBursts = 10_000
)

// burst counts the changes in one generated folder since the last pause there.
type burst struct {
	changes int
	latest  time.Time
}

// bursts has the burst of each generated folder. Log.mu guards it.
type bursts map[string]burst

// add counts a change, and reports whether it is to be folded.
func (all bursts) add(folder string, now time.Time) (isFolded bool) {
	if len(all) == maxBursts {
		clear(all)
	}
	b := all[folder]
	if now.Sub(b.latest) > burstGap {
		b.changes = 0
	}
	all[folder] = burst{changes: b.changes + 1, latest: now}
	return b.changes >= unfoldedChanges
}

// AppendGenerated is Append for an allowed change in a folder that a tool can make again. In a long burst of those, such as
// an install, the record names only the folder, and its repeats are counted.
func (l *Log) AppendGenerated(r *Record, folder string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	now, err := l.begin(r)
	if err != nil {
		return err
	}
	if !l.bursts.add(folder, now) {
		return l.write(r)
	}
	folded := *r
	folded.Path = quote.Text(folder)
	folded.To = ""
	folded.Folded = true
	if l.dedup.hasFailed {
		return l.write(&folded) // a change must not go ahead while the log cannot be written
	}
	return l.appendOrCount(&folded, now)
}
