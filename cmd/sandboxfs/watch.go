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

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/enforce/approval"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/sessions"
)

func newWatchCommand() *cobra.Command {
	var choice sessionChoice
	var w watcher
	cmd := &cobra.Command{
		Use:   "watch [flags] [PATH...]",
		Short: "Follow the project's sessions, and answer what they ask",
		Long: `Show a live session's refusals and changes as they happen. While this runs, an
operation that a rule asks about waits for one key: y lets it go ahead, n refuses
it, and a and d do so whenever that rule asks. Tab shows the next, and q leaves.

It follows all the project's live sessions, and waits for new ones. With --session,
it follows that one, and ends with it.

Without a terminal, print a line for each record. Answer with approve and reject.`,
		Example: `  sandboxfs watch
  sandboxfs watch --json --session nightly`,
		RunE: func(_ *cobra.Command, paths []string) (err error) {
			w.paths = paths
			w.updates, err = sessions.Watch(choice.id, choice.root)
			if err != nil {
				return err
			}
			out := newOutput()
			if w.asJSON || !out.terminal || !term.IsTerminal(int(os.Stdin.Fd())) || os.Getenv("TERM") == "dumb" {
				return w.print(out)
			}
			ended, err := w.show(&screen{output: out})
			if ended {
				warn(endedText(choice.id))
			}
			return err
		},
	}
	choice.addFlags(cmd)
	cmd.Flags().BoolVar(&w.asJSON, "json", false, "print one JSON record a line")
	cmd.Flags().BoolVar(&w.all, "all", false, "show the records of ignored paths and .git one by one, as naming such a path does")
	return cmd
}

// watcher shows the updates of one or more sessions.
type watcher struct {
	updates     iter.Seq2[sessions.Update, error]
	paths       []string
	asJSON, all bool
}

func (w *watcher) filterFor(s sessionstore.Session) (*recordFilter, error) {
	filter, err := newRecordFilter(s, w.paths)
	if w.all || w.asJSON {
		filter.folds = nil
	}
	return filter, err
}

// print gives a line for each record.
func (w *watcher) print(out *output) error {
	printer := &recordPrinter{out: out, filter: new(recordFilter), asJSON: w.asJSON}
	filters := map[string]*recordFilter{}
	for update, err := range w.updates {
		if err != nil {
			return err
		}
		id := update.Session.ID
		if id == "" {
			warn("waiting for a session in " + quote.Single(string(update.Session.Root)))
			continue
		}
		if update.IsFirst {
			filters[id], err = w.filterFor(update.Session)
			if err != nil {
				return err
			}
		}
		printer.use(filters[id])
		if printUpdate(printer, &update) != nil {
			break
		}
		if update.HasEnded {
			delete(filters, id)
		}
	}
	return printer.finish()
}

func printUpdate(printer *recordPrinter, update *sessions.Update) error {
	if update.HasEnded {
		return printer.finish()
	}
	if update.Missed > 0 {
		warn(missedText(update.Missed))
	}
	for _, r := range update.Records {
		printer.print(&r)
	}
	// Requests that were opened before watch started have no new record.
	if update.IsFirst {
		for _, request := range update.Open {
			printer.print(&request.Record)
		}
	}
	return printer.idle()
}

func missedText(n int) string {
	return fmt.Sprintf("%d records came too fast to show; 'sandboxfs log' has them", n)
}

func endedText(id string) string {
	return "session " + id + " has ended; 'sandboxfs log' shows what it did"
}

// answers maps each key to the answer that it gives.
var answers = map[byte]approval.Answer{'y': {Yes: true}, 'a': {Yes: true, Always: true}, 'n': {}, 'd': {Always: true}}

// show fills the terminal, until a key or the end of the updates.
func (w *watcher) show(screen *screen) (ended bool, err error) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGWINCH, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT)
	restore, err := screen.enterFullScreen()
	if err != nil {
		return false, err
	}
	defer restore()
	updates := make(chan sessions.Update)
	failure := make(chan error)
	keys := readKeys()
	go func() {
		var last error
		for update, err := range w.updates {
			last = err
			if err == nil {
				updates <- update
			}
		}
		failure <- last
	}()
	clock := time.Tick(time.Second)
	for {
		select {
		case update := <-updates:
			if update.IsFirst {
				filter, err := w.filterFor(update.Session)
				if err != nil {
					return false, err
				}
				screen.add(update.Session, filter)
			}
			screen.update(&update)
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
