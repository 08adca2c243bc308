package main

import (
	"fmt"
	"iter"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sandboxfs/sandboxfs/internal/enforce/approval"
	"github.com/sandboxfs/sandboxfs/internal/session/control"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/sessions"
)

func newWatchCommand() *cobra.Command {
	var choice sessionChoice
	var asJSON, all bool
	cmd := &cobra.Command{
		Use:   "watch [flags] [PATH...]",
		Short: "Follow a live session, and answer what it asks",
		Long: `Show a live session's refusals and changes as they happen. While this runs, an
operation that a rule asks about waits for one key: y lets it go ahead, n refuses
it, and a and d do so whenever that rule asks. Tab shows the next, and q leaves.

Without a terminal, print a line for each record. Answer with approve and reject.`,
		Example: `  sandboxfs watch
  sandboxfs watch --json --session nightly`,
		RunE: func(_ *cobra.Command, paths []string) error {
			s, err := choice.findLive()
			if err != nil {
				return err
			}
			filter, err := newRecordFilter(s, paths)
			if err != nil {
				return err
			}
			if all || asJSON {
				filter.folds = nil
			}
			updates, err := sessions.Watch(s)
			if err != nil {
				return err
			}
			out := newOutput()
			if asJSON || !out.terminal || !term.IsTerminal(int(os.Stdin.Fd())) || os.Getenv("TERM") == "dumb" {
				return printReplies(&recordPrinter{out: out, filter: filter, asJSON: asJSON}, updates)
			}
			ended, err := watchOnScreen(&screen{output: out, session: s, filter: filter}, updates)
			if ended {
				warn("session " + s.ID + " has ended; 'sandboxfs log' shows what it did")
			}
			return err
		},
	}
	choice.addFlags(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON record a line")
	cmd.Flags().BoolVar(&all, "all", false, "show the records of ignored paths and .git one by one, as naming such a path does")
	return cmd
}

func printReplies(printer *recordPrinter, updates iter.Seq2[control.Reply, error]) error {
	first := true
	for reply, err := range updates {
		if err != nil {
			return err
		}
		if reply.Missed > 0 {
			warn(missedText(reply.Missed))
		}
		if first {
			// Requests that were opened before watch started have no new record.
			for _, request := range reply.Open {
				reply.Records = append(reply.Records, request.Record)
			}
		}
		for _, r := range reply.Records {
			printer.print(&r)
		}
		first = false
		if printer.idle() != nil {
			break
		}
	}
	return printer.finish()
}

func missedText(n int) string {
	return fmt.Sprintf("%d records came too fast to show; 'sandboxfs log' has them", n)
}

// answers maps each key to the answer that it gives.
var answers = map[byte]approval.Answer{'y': {Yes: true}, 'a': {Yes: true, Always: true}, 'n': {}, 'd': {Always: true}}

func watchOnScreen(screen *screen, updates iter.Seq2[control.Reply, error]) (ended bool, err error) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGWINCH, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT)
	restore, err := screen.enterFullScreen()
	if err != nil {
		return false, err
	}
	defer restore()
	replies := make(chan control.Reply)
	failure := make(chan error)
	keys := readKeys()
	go func() {
		var last error
		for reply, err := range updates {
			last = err
			if err == nil {
				replies <- reply
			}
		}
		failure <- last
	}()
	clock := time.Tick(time.Second)
	for {
		select {
		case reply := <-replies:
			screen.update(reply)
		case err := <-failure:
			return err == nil, err
		case key, open := <-keys:
			if !open || key == 'q' || key == ctrlC || key == ctrlD {
				return false, nil
			}
			screen.press(key)
		case received := <-signals:
			if received != syscall.SIGWINCH {
				return false, nil
			}
		case <-clock:
		}
		if err := screen.draw(); err != nil {
			return false, err
		}
	}
}

const (
	ctrlC = 3
	ctrlD = 4
)

// readKeys sends each key press. It ignores input that arrives several bytes at a time, other than a key followed by Enter,
// because an arrow key's sequence ends in a letter, and pasted text must not count as an answer.
func readKeys() <-chan byte {
	keys := make(chan byte)
	go func() {
		defer close(keys)
		buf := make([]byte, 4096)
		for {
			n, err := os.Stdin.Read(buf)
			if err != nil {
				return
			}
			isKeyAndEnter := n == 2 && buf[1] == '\r' && buf[0] != '\x1b'
			if n == 1 || isKeyAndEnter {
				keys <- buf[0]
			}
		}
	}()
	return keys
}
