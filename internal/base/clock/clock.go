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
