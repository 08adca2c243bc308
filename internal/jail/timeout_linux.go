package jail

import (
	"time"

	"golang.org/x/sys/unix"
)

// graceTime is how long a command that has timed out may take to clean up.
const graceTime = 5 * time.Second

// limitTime enforces the timeout, until stop is called.
func (j *Jail) limitTime() (stop func()) {
	if j.config.Timeout == 0 {
		return func() {}
	}
	ask := time.AfterFunc(j.config.Timeout, func() {
		j.timedOut.Store(true)
		_ = j.link.send(signalRequest{Signal: unix.SIGTERM, WholeGroup: true}) // Run notices if init is gone
	})
	kill := time.AfterFunc(j.config.Timeout+graceTime, j.Close)
	return func() {
		ask.Stop()
		kill.Stop()
	}
}

// TimedOut reports whether the timeout came before the command had ended.
func (j *Jail) TimedOut() bool { return j.timedOut.Load() }
