package agents

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// screenTimeout ends a test whose agent has hung. It measures nothing.
const screenTimeout = 90 * time.Second

// pollInterval is the time between looks at the screen, each of which starts a tmux client.
const pollInterval = 100 * time.Millisecond

// A key that has had no effect after keyRetryInterval is pressed again, up to keyAttempts times in all.
const (
	keyRetryInterval = 2 * time.Second
	keyAttempts      = 10
)

// settleTime is how long a dialog is left alone after it opens, and how long its cursor must rest before Enter.
const settleTime = time.Second

// endedLine is printed when the command in a terminal has ended, followed by its status.
const endedLine = "the command ended with status "

// terminal is a tmux server of a test's own, which runs one command.
type terminal struct {
	h      *host
	socket string
}

// openTerminal starts the agent in the sandbox, under tmux.
func (h *host) openTerminal(args ...string) *terminal {
	h.t.Helper()
	testbed.NeedPrograms(h.t, "tmux")
	term := &terminal{h: h, socket: filepath.Join(h.TempDir(h.t), "tmux")}
	// The pane stays after the command, so that the screen can still be read.
	shell := []string{"sh", "-c", `"$@"; echo "` + endedLine + `$?"; exec sleep infinity`, "sh"}
	session := []string{"-f", "/dev/null", "new-session", "-d", "-x", "160", "-y", "50"}
	term.tmux(slices.Concat(session, shell, h.confined(h.agent.screens.flags...), args)...)
	h.t.Cleanup(term.close)
	return term
}

// close hangs up on the command, and waits for its process group to end. When run has ended, so has all that ran inside.
func (term *terminal) close() {
	group, err := strconv.Atoi(strings.TrimSpace(term.tmux("display-message", "-p", "#{pane_pid}")))
	testbed.Must(term.h.t, err)
	term.tmux("kill-server")
	if !testbed.Eventually(func() bool { return errors.Is(unix.Kill(-group, 0), unix.ESRCH) }) {
		term.h.t.Error("the command has outlived its terminal")
	}
}

func (term *terminal) tmux(args ...string) string {
	term.h.t.Helper()
	result := term.h.Finish(term.h.Command("tmux", append([]string{"-S", term.socket}, args...)...))
	if result.Status != 0 {
		term.h.t.Fatalf("tmux %q: %+v", args, result)
	}
	return result.Stdout
}

// condition is something to wait for. It is given the text on the screen.
type condition struct {
	name  string
	holds func(screen string) bool
}

func shows(text string) condition {
	return condition{fmt.Sprintf("%q", text), func(screen string) bool { return strings.Contains(screen, text) }}
}

func (term *terminal) screen() string { return term.tmux("capture-pane", "-p") }

// holdsWithin polls the screen until the condition holds, the time is up, or the command has ended.
func (term *terminal) holdsWithin(limit time.Duration, c condition) bool {
	deadline := time.Now().Add(limit)
	for {
		screen := term.screen()
		if c.holds(screen) {
			return true
		}
		if strings.Contains(screen, endedLine) || time.Now().After(deadline) {
			return false
		}
		time.Sleep(pollInterval)
	}
}

// holdsThroughout polls the screen for a period, and reports whether the condition held at every look.
func (term *terminal) holdsThroughout(period time.Duration, c condition) bool {
	deadline := time.Now().Add(period)
	for c.holds(term.screen()) {
		if time.Now().After(deadline) {
			return true
		}
		time.Sleep(pollInterval)
	}
	return false
}

func (term *terminal) await(c condition) {
	term.h.t.Helper()
	if !term.holdsWithin(screenTimeout, c) {
		term.h.t.Fatalf("waited in vain for %s:\n%s", c.name, strings.TrimSpace(term.screen()))
	}
}

// pressUntil presses a key, and presses it again if it has no effect. Agents take an Enter that comes
// just after text for part of a paste.
func (term *terminal) pressUntil(key string, c condition) {
	term.h.t.Helper()
	for range keyAttempts {
		term.tmux("send-keys", key)
		if term.holdsWithin(keyRetryInterval, c) {
			return
		}
	}
	term.await(c)
}

// typeText types at the agent's prompt, and waits for the echo.
func (term *terminal) typeText(text string) {
	term.h.t.Helper()
	term.await(shows(term.h.agent.screens.ready))
	term.tmux("send-keys", "-l", text)
	term.await(shows(text))
}

// submit types a prompt, and waits until the model has it.
func (term *terminal) submit(prompt string) {
	term.h.t.Helper()
	term.typeText(prompt)
	reachedModel := func(string) bool { return strings.Contains(term.h.model.transcript().opening, prompt) }
	term.pressUntil("Enter", condition{"the prompt to reach the model", reachedModel})
}

// answer waits for a dialog, moves down to the choice, takes it, and waits for its effect.
//
// Claude Code guards a new dialog against keys that were typed ahead. It may put the cursor back after an early Down,
// and moves it to "No" after an early Enter. So each Enter is pressed only once the cursor has rested on the choice.
func (term *terminal) answer(d dialog, effect condition) {
	term.h.t.Helper()
	term.await(shows(d.question))
	if d.isDefault {
		term.await(shows(d.choice))
	}
	time.Sleep(settleTime)
	for range keyAttempts {
		if !term.holdsThroughout(settleTime, shows(d.choice)) {
			if !shows(d.question).holds(term.screen()) {
				break // an earlier Enter was taken, and its effect is slow to come
			}
			term.tmux("send-keys", "Down")
			term.holdsWithin(keyRetryInterval, shows(d.choice))
			continue
		}
		term.tmux("send-keys", "Enter")
		if term.holdsWithin(keyRetryInterval, effect) {
			return
		}
	}
	term.await(effect)
}

// quit ends the agent as a person would. It must succeed.
func (term *terminal) quit() {
	term.h.t.Helper()
	term.typeText("/exit")
	term.pressUntil("Enter", shows(endedLine+"0"))
}
