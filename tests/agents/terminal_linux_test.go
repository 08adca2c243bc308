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

func (term *terminal) await(c condition) {
	term.h.t.Helper()
	if !term.holdsWithin(screenTimeout, c) {
		term.h.t.Fatalf("waited in vain for %s:\n%s", c.name, strings.TrimSpace(term.screen()))
	}
}

// pressUntil presses a key, and presses it again if it has no effect. Agents ignore a key that comes just after
// a dialog opens, and take an Enter that comes just after text for part of a paste.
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
func (term *terminal) answer(d dialog, effect condition) {
	term.h.t.Helper()
	term.await(shows(d.question))
	if !d.isDefault {
		term.pressUntil("Down", shows(d.choice))
	}
	term.await(shows(d.choice))
	term.pressUntil("Enter", effect)
}

// quit ends the agent as a person would. It must succeed.
func (term *terminal) quit() {
	term.h.t.Helper()
	term.typeText("/exit")
	term.pressUntil("Enter", shows(endedLine+"0"))
}
