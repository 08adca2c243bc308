package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// pagerCommand chooses a pager as git does, but reads no git config, because the agent may have written the repository's.
func pagerCommand() string {
	for _, variable := range []string{"GIT_PAGER", "PAGER"} {
		if command, isSet := os.LookupEnv(variable); isSet {
			return command
		}
	}
	if _, err := exec.LookPath("less"); err != nil {
		return ""
	}
	return "less"
}

// page sends the output through the pager, if it goes to a terminal. finish flushes the output, and waits for the pager to exit.
func (o *output) page() (finish func() error) {
	command := pagerCommand()
	canRedraw := os.Getenv("TERM") != "" && os.Getenv("TERM") != "dumb"
	if !o.terminal || !canRedraw || command == "" || command == "cat" {
		return o.flush
	}
	pager := exec.Command("/bin/sh", "-c", command)
	pager.Stdout = os.Stdout
	pager.Stderr = os.Stderr
	// The user's own variables come later, and so override these. With these, less shows colours and leaves short output on the screen.
	pager.Env = append([]string{"LESS=FRX", "LV=-c"}, os.Environ()...)
	input, err := pager.StdinPipe()
	if err != nil || pager.Start() != nil {
		return o.flush
	}
	signal.Ignore(os.Interrupt) // the pager handles Ctrl-C
	o.w = bufio.NewWriter(input)
	return func() error {
		err := o.flush()
		_ = input.Close()
		const cannotExecute, notFound = 126, 127
		_ = pager.Wait() // the exit code is checked below
		if status := pager.ProcessState.ExitCode(); status == cannotExecute || status == notFound {
			return fmt.Errorf("cannot start the pager %s; set PAGER to another, or pass --no-pager", quote.Single(command))
		}
		if errors.Is(err, syscall.EPIPE) {
			return nil // the user quit the pager before the end
		}
		return err
	}
}
