package jail

import (
	"bytes"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// job does shell job control on the command's behalf: it forwards the server's signals to the command, and stops the server
// when the command stops. The server never dies of a forwarded signal, as the command may need the mount to clean up.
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
	// In a shared group, SIGTSTP must stop the server along with the rest of the job, since the shell may not wait for the server.
	if j.tty.exists() && j.group != sharedGroup {
		signal.Notify(j.signals, unix.SIGTSTP)
	}
	return j
}

// end takes the terminal back and stops forwarding signals. Call it once no process is left in the jail.
func (j *job) end() {
	j.tty.reclaim()
	signal.Stop(j.signals)
	close(j.signals)
	j.tty.close()
}

func (j *job) forwardSignals() {
	for s := range j.signals {
		request := signalRequest{Signal: s.(syscall.Signal)}
		switch request.Signal {
		case unix.SIGINT, unix.SIGQUIT, unix.SIGTSTP, unix.SIGWINCH:
			if j.group == sharedGroup && j.tty.isOurs() {
				continue // the terminal sent it to the command too
			}
			request.WholeGroup = true
		}
		_ = j.link.send(request) // Run notices if init is gone
	}
}

// suspend stops the server as the command has stopped, so that the shell takes the terminal, and
// continues the command when the shell continues the server.
func (j *job) suspend(s stop) {
	if !j.tty.exists() {
		return
	}
	needsTerminal := s.Signal == unix.SIGTTIN || s.Signal == unix.SIGTTOU
	switch {
	case j.group == sharedGroup:
		j.stopSharedGroup(s.PID)
	case needsTerminal && j.tty.isOurs():
		// The shell has brought the running server to the foreground, which sends no signal. Just pass the terminal on, below.
	case hasShell() && j.stillStopped(s.PID):
		raise(unix.SIGSTOP)
	}
	if j.stillStopped(s.PID) {
		_ = j.link.send(signalRequest{Signal: unix.SIGCONT, WholeGroup: true, Foreground: j.tty.isOurs()})
	}
}

// stopSharedGroup stops the rest of the job, which the shell waits for and which an editor that
// suspends itself cannot reach. It returns when the server is continued.
//
// The job may be stopping already, and must not stop again after fg. To detect fg, this thread blocks SIGTSTP and raises it:
// SIGCONT discards a pending stop signal. If the signal is still pending, it stops this thread once it is unblocked.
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

// stillStopped reports whether the command is stopped now. Init's report can be out of date: if one signal stopped
// both the command and the server, the server reads the report only after both were continued.
func (j *job) stillStopped(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/root/proc/%d/stat", j.initPID, pid))
	if err != nil {
		return false
	}
	// The state follows the program's name, which is in parentheses and may contain any character.
	afterName := stat[bytes.LastIndexByte(stat, ')')+1:]
	return bytes.HasPrefix(afterName, []byte(" T"))
}

// hasShell reports whether a shell could continue the server after a stop. The session's first job, as under 'ssh -t', has none.
func hasShell() bool {
	session, err := unix.Getsid(0)
	return err == nil && session != unix.Getpgrp()
}
