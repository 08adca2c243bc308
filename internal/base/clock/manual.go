package clock

import (
	"slices"
	"sync"
	"time"
)

// Manual is a Clock that moves only when it is told to. It is safe for concurrent use.
type Manual struct {
	mu     sync.Mutex // guards all below
	now    time.Time
	timers []*manualTimer // the earliest first
}

type manualTimer struct {
	clock *Manual
	due   time.Time
	call  func()
}

// NewManual starts at the present time.
func NewManual() *Manual { return &Manual{now: time.Now()} }

// Now gives the time to which the clock has been advanced.
func (m *Manual) Now() time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.now
}

// AfterFunc has Advance call f.
func (m *Manual) AfterFunc(d time.Duration, f func()) Timer {
	m.mu.Lock()
	defer m.mu.Unlock()
	timer := &manualTimer{clock: m, due: m.now.Add(d), call: f}
	m.timers = append(m.timers, timer)
	slices.SortStableFunc(m.timers, func(a, b *manualTimer) int { return a.due.Compare(b.due) })
	return timer
}

// Advance moves the time forward, and returns once the timers that fall due have run.
func (m *Manual) Advance(d time.Duration) {
	end := m.Now().Add(d)
	for timer := m.nextDue(end); timer != nil; timer = m.nextDue(end) {
		timer.call()
	}
}

// nextDue moves the time to the next timer, or to end if none comes before that.
func (m *Manual) nextDue(end time.Time) *manualTimer {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.timers) == 0 || m.timers[0].due.After(end) {
		m.now = end
		return nil
	}
	timer := m.timers[0]
	m.timers = m.timers[1:]
	m.now = timer.due
	return timer
}

func (t *manualTimer) Stop() bool {
	t.clock.mu.Lock()
	defer t.clock.mu.Unlock()
	i := slices.Index(t.clock.timers, t)
	if i >= 0 {
		t.clock.timers = slices.Delete(t.clock.timers, i, i+1)
	}
	return i >= 0
}
