package jail

import (
	"bytes"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// job makes the server stand for the command before whoever started it: signals go in, and stops
// come out. The server never dies or stops first, as the command may need the mount to do either.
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
	if j.tty.exists() {
		signal.Notify(j.signals, unix.SIGTSTP)
	}
	return j
}

// catch leaves alone a signal that is ignored, as under nohup, so that the command inherits that.
func catch(signals ...os.Signal) chan os.Signal {
	caught := make(chan os.Signal, 2*len(signals))
	for _, s := range signals {
		if !signal.Ignored(s) {
			signal.Notify(caught, s)
		}
	}
	return caught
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
	if !j.tty.exists() || !j.stillStopped(s.PID) {
		return
	}
	// A shell does not signal a running job that it brings to the foreground.
	onlyLacksTerminal := (s.Signal == unix.SIGTTIN || s.Signal == unix.SIGTTOU) && j.tty.isOurs()
	if !onlyLacksTerminal && hasShell() {
		j.stopServer()
	}
	_ = j.link.send(order{Signal: unix.SIGCONT, WholeGroup: true, Foreground: j.tty.isOurs()})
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

// stopServer returns when the server is continued.
func (j *job) stopServer() {
	if j.group == sharedGroup {
		// An editor that suspends itself cannot reach the rest of the job, and the shell waits for
		// all of it. Ignoring the signal keeps the server's own copy from being forwarded later.
		signal.Ignore(unix.SIGTSTP)
		defer signal.Notify(j.signals, unix.SIGTSTP)
		_ = unix.Kill(0, unix.SIGTSTP)
	}
	// Only a signal to this very thread takes effect before the call returns.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), unix.SIGSTOP)
}
