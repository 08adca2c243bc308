package tests

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// pane is a terminal in a tmux server of the test's own.
type pane struct {
	t *testing.T
	s *testbed.Sandbox
}

func openPane(t *testing.T, s *testbed.Sandbox) pane {
	p := pane{t, s}
	s.Env = append(s.Env, "PS1=outside> ", "SHELL=/bin/sh")
	p.tmux("-f", "/dev/null", "new-session", "-d", "-x", "100", "-y", "40", "env", "PS1=outside> ", "bash", "--norc")
	t.Cleanup(func() { p.tmux("kill-server") })
	p.await("outside>")
	return p
}

func (p pane) tmux(args ...string) string {
	p.t.Helper()
	r := p.s.Finish(p.s.Command("tmux", append([]string{"-S", filepath.Join(p.s.Home, "tmux")}, args...)...))
	if r.Status != 0 {
		p.t.Fatalf("tmux %q: %+v", args, r)
	}
	return r.Stdout
}

func (p pane) press(keys ...string) { p.tmux(append([]string{"send-keys"}, keys...)...) }

// enter types a line and waits for want to appear. The line itself must not contain want, because the terminal echoes it.
func (p pane) enter(line, want string) {
	p.t.Helper()
	p.press(line, "Enter")
	p.await(want)
}

func (p pane) await(text string) {
	p.t.Helper()
	var screen string
	shown := func() bool {
		screen = p.tmux("capture-pane", "-p")
		return strings.Contains(screen, text)
	}
	if !testbed.Eventually(shown) {
		p.t.Fatalf("no %q on the screen:\n%s", text, screen)
	}
}

func TestAnInteractiveShellInsideBehavesLikeAnyOther(t *testing.T) {
	testbed.NeedPrograms(t, "tmux", "bash", "vim")
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, "", files{"notes": "first line\n", "id_rsa": "SECRET"})
		p := openPane(t, s)
		p.enter(`PS1='in''side> ' sandboxfs run -- bash --norc`, "inside>")
		p.enter("cat id_rsa", "policy denied read on 'id_rsa'")

		p.enter(`sh -c 'trap "echo re\"\"sumed" CONT; echo run""ning; while :; do read -r _; done'`, "running")
		p.press("C-z")
		p.await("Stopped")
		p.enter("fg", "resumed")
		p.press("C-c")
		p.await("^C\ninside>")
		p.enter("echo status $?", "status 130")

		p.enter("vim -u NONE -N -n -i NONE notes", "first line")
		p.enter(`:au VimResized * call setline(1, 'width ' . &columns) | redraw`, "first line")
		p.enter(`:echo 're' . 'ady'`, "ready")
		p.tmux("resize-window", "-x", "90", "-y", "30")
		p.await("width 90")
		p.press("C-z")
		p.await("Stopped                 vim")
		p.enter("stty size", "30 90")
		p.enter("fg", "width 90")
		p.enter(":wq", "inside>")
		s.Holds("notes", "width 90\n")

		p.enter("clear; exit 7", "outside>")
		p.enter("echo status $?", "status 7")
	})
}
