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

// pagerCommand chooses as git does, but reads no git config: the repository's may be the agent's work.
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

// page sends the output through the pager, if a person is reading. finish flushes it, and waits until they have left the pager.
func (o *output) page() (finish func() error) {
	command := pagerCommand()
	canRedraw := os.Getenv("TERM") != "" && os.Getenv("TERM") != "dumb"
	if !o.terminal || !canRedraw || command == "" || command == "cat" {
		return o.flush
	}
	pager := exec.Command("/bin/sh", "-c", command)
	pager.Stdout = os.Stdout
	pager.Stderr = os.Stderr
	// The person's own settings come later, and so win. With these, less shows colours and leaves short output on the screen.
	pager.Env = append([]string{"LESS=FRX", "LV=-c"}, os.Environ()...)
	input, err := pager.StdinPipe()
	if err != nil || pager.Start() != nil {
		return o.flush
	}
	signal.Ignore(os.Interrupt) // Ctrl-C is the pager's
	o.w = bufio.NewWriter(input)
	return func() error {
		err := o.flush()
		_ = input.Close()
		const cannotExecute, notFound = 126, 127
		_ = pager.Wait() // its status is looked at next
		if status := pager.ProcessState.ExitCode(); status == cannotExecute || status == notFound {
			return fmt.Errorf("cannot start the pager %s; set PAGER to another, or pass --no-pager", quote.Single(command))
		}
		if errors.Is(err, syscall.EPIPE) {
			return nil // the person has left before the end
		}
		return err
	}
}
