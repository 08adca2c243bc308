package jail

import (
	"bytes"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// job makes the server stand for the command before whoever started it: signals go in, and stops
// come out. The server never dies first, as the command may need the mount to clean up.
type job struct {
	link    *link
	initPID int
	tty     terminal
	group   group
	signals chan os.Signal
}

func newJob(l *link, initPID int) *job {
	j := &job{link: l, initPID: initPID, tty: openTerminal()}
	j.group = chooseGroup(j.tty)
	j.signals = catch(unix.SIGHUP, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGINT, unix.SIGQUIT, unix.SIGWINCH)
	// In a shared group the server stops with the rest, since the shell may not wait for it.
	if j.tty.exists() && j.group != sharedGroup {
		signal.Notify(j.signals, unix.SIGTSTP)
	}
	return j
}

// end is called once the jail is empty.
func (j *job) end() {
	j.tty.reclaim()
	signal.Stop(j.signals)
	close(j.signals)
	j.tty.close()
}

func (j *job) forwardSignals() {
	for s := range j.signals {
		o := order{Signal: s.(syscall.Signal)}
		switch o.Signal {
		case unix.SIGINT, unix.SIGQUIT, unix.SIGTSTP, unix.SIGWINCH:
			if j.group == sharedGroup && j.tty.isOurs() {
				continue // the terminal sent it to the command too
			}
			o.WholeGroup = true
		}
		_ = j.link.send(o) // Run notices if init is gone
	}
}

// suspend stops the server as the command has stopped, so that the shell takes the terminal, and
// continues the command when the shell continues the server.
func (j *job) suspend(s stop) {
	if !j.tty.exists() {
		return
	}
	switch {
	case j.group == sharedGroup:
		j.stopSharedGroup(s.PID)
	case (s.Signal == unix.SIGTTIN || s.Signal == unix.SIGTTOU) && j.tty.isOurs():
		// It only lacks the terminal: a shell does not signal a running job that it brings forward.
	case hasShell() && j.stillStopped(s.PID):
		raise(unix.SIGSTOP)
	}
	if j.stillStopped(s.PID) {
		_ = j.link.send(order{Signal: unix.SIGCONT, WholeGroup: true, Foreground: j.tty.isOurs()})
	}
}

// stopSharedGroup stops the rest of the job, which the shell waits for and which an editor that
// suspends itself cannot reach. It returns when the server is continued.
//
// The job may be stopping already, and must not stop again after fg. SIGCONT discards a pending
// stop, so the blocked one shows whether fg came meanwhile. If not, it stops this thread at the end.
func (j *job) stopSharedGroup(pid int) {
	whileBlocking(unix.SIGTSTP, func() {
		raise(unix.SIGTSTP)
		if !j.stillStopped(pid) {
			discard(unix.SIGTSTP)
		} else if pending(unix.SIGTSTP) {
			_ = unix.Kill(0, unix.SIGTSTP)
		}
	})
}

// stillStopped is false when one signal stopped both processes, and the report waited until after
// both were continued.
func (j *job) stillStopped(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/root/proc/%d/stat", j.initPID, pid))
	return err == nil && bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" T"))
}

// hasShell is false for the session's first job, as under 'ssh -t', which nobody would continue.
func hasShell() bool {
	session, err := unix.Getsid(0)
	return err == nil && session != unix.Getpgrp()
}
