package main

import (
	"os"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// takeTerminal reports whether a person can be asked: all three streams are a terminal, of which this process is in the foreground.
// It throws away the input that is waiting, which the sandbox may have had the terminal produce.
func takeTerminal() bool {
	input := int(os.Stdin.Fd())
	foreground, err := unix.IoctlGetInt(input, unix.TIOCGPGRP)
	if err != nil || foreground != unix.Getpgrp() || !term.IsTerminal(int(os.Stdout.Fd())) || !term.IsTerminal(int(os.Stderr.Fd())) {
		return false
	}
	return unix.IoctlSetInt(input, unix.TCFLSH, unix.TCIFLUSH) == nil
}
