// Package clock lets a test move time forward, so that it need not sleep.
package clock

import "time"

// Clock tells the time, and runs timers.
type Clock interface {
	Now() time.Time
	// AfterFunc calls f once d has passed, with no lock held.
	AfterFunc(d time.Duration, f func()) Timer
}

// Timer is a call that is still to come.
type Timer interface {
	// Stop cancels the call, and reports whether it was in time.
	Stop() bool
}

// System is the machine's clock.
type System struct{}

// Now is time.Now.
func (System) Now() time.Time { return time.Now() }

// AfterFunc is time.AfterFunc.
func (System) AfterFunc(d time.Duration, f func()) Timer { return time.AfterFunc(d, f) }

// OrSystem returns c, or the machine's clock if c is nil. It gives an optional Clock field its default.
func OrSystem(c Clock) Clock {
	if c == nil {
		return System{}
	}
	return c
}

// After returns a channel that is closed once d has passed on c. Stop the timer when the channel is no longer needed.
func After(c Clock, d time.Duration) (<-chan struct{}, Timer) {
	elapsed := make(chan struct{})
	return elapsed, c.AfterFunc(d, func() { close(elapsed) })
}
