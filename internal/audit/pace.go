package audit

import "time"

const (
	// paceBurst lets rm -rf or grep -r be refused on every file of a large tree at full speed.
	paceBurst    = 100_000
	paceInterval = time.Millisecond
	// paceUnit makes a long record count as several, so that the rate bounds bytes too.
	paceUnit = 512
	// maxPause is short because a caller that is killed stays stuck until it is answered.
	maxPause = time.Second
)

// pacer is a token bucket, kept as the time at which it stops being overdrawn.
type pacer struct{ due time.Time }

func (p *pacer) charge(now time.Time, size int) {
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
	pause := min(time.Until(l.pacer.due), maxPause)
	l.mu.Unlock()
	if pause <= 0 {
		return
	}
	select {
	case <-time.After(pause):
	case <-l.closed:
	}
}
