package audit

import (
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/clock"
)

const (
	// paceBurst lets rm -rf or grep -r be refused on every file of a large tree at full speed.
	paceBurst    = 100_000
	paceInterval = time.Millisecond
	// paceUnit is how many bytes count as one record. A long record counts as several, so that the rate bounds bytes too.
	paceUnit = 512
	// maxPause is short because a caller that is killed stays stuck until it is answered.
	maxPause = time.Second
)

// rateLimiter is a token bucket. It stores only the time until which the bucket is empty. Log.mu guards it.
type rateLimiter struct{ due time.Time }

// charge takes the tokens for a record of size bytes.
func (p *rateLimiter) charge(now time.Time, size int) {
	if full := now.Add(-paceBurst * paceInterval); p.due.Before(full) {
		p.due = full
	}
	units := (size + paceUnit - 1) / paceUnit
	p.due = p.due.Add(time.Duration(units) * paceInterval)
}

// Pace sleeps if refusals are filling the log too fast: beyond a burst of 100,000 records, 1,000 a second.
// Call it after appending a refusal and before answering, with no lock held.
func (l *Log) Pace() {
	l.mu.Lock()
	pause := min(l.rateLimiter.due.Sub(l.options.Clock.Now()), maxPause)
	l.mu.Unlock()
	if pause <= 0 {
		return
	}
	elapsed, timer := clock.After(l.options.Clock, pause)
	defer timer.Stop()
	select {
	case <-elapsed:
	case <-l.closed:
	}
}
