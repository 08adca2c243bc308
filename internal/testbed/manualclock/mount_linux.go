package manualclock

import (
	"fmt"
	"io"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// Clock controls the clock of one mounted session.
type Clock struct {
	t        testing.TB
	requests io.Writer
	replies  io.Reader
}

// Mount is s.Mount for a session whose time stands still until Clock.Advance. s must belong to testbed.Self.
func Mount(t testing.TB, s *testbed.Sandbox) (*testbed.Mounted, *Clock) {
	t.Helper()
	program, err := os.Executable()
	testbed.Must(t, err)
	server := s.Command(program, s.MountArgs()...)
	server.Env = append(slices.Clone(server.Env), serverVar+"=1")
	requests, err := server.StdinPipe()
	testbed.Must(t, err)
	replies, err := server.StdoutPipe()
	testbed.Must(t, err)

	c := &Clock{t: t, requests: requests, replies: replies}
	m := s.MountWith(server)
	// The server keeps recently unlinked files open until a timer fires, and unmounting checks that it has closed every file.
	m.BeforeUnmount = func() { c.Advance(time.Minute) }
	return m, c
}

// Advance moves the session's time forward, and returns once the timers that fall due have run.
func (c *Clock) Advance(d time.Duration) {
	_, err := fmt.Fprintln(c.requests, d.Nanoseconds())
	if err == nil {
		_, err = io.ReadFull(c.replies, make([]byte, 1))
	}
	if err != nil {
		c.t.Errorf("cannot advance the server's clock: %v", err)
	}
}
