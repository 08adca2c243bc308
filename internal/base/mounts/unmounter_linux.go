package mounts

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// Unmounter removes one mount, and works even after the server has confined itself.
//
// A confined server cannot start fusermount3, and under no_new_privs that program's setuid bit would have no effect.
// So for a mount that fusermount3 makes, a shell is started beforehand, and waits to run the one command that unmounts.
// fusermount3's own auto_unmount would not do. It also unmounts when the server crashes, which
// would uncover the original directory of a sandbox that is mounted over it.
type Unmounter struct {
	point string
	// shell is nil if this process may unmount by itself. request and stderr are the shell's standard input and error.
	shell   *exec.Cmd
	request io.WriteCloser
	stderr  bytes.Buffer
}

// waitThenRun is the shell's script. It prints a line when it is ready, and runs its arguments when it reads a line.
// At end of file, as when the server dies, it exits and leaves the mount in place.
// It ignores the signals that stop the server, because systemd sends them to every process of a service.
const waitThenRun = `trap '' HUP INT TERM; echo; read -r line && exec "$@"`

// startUnmounter starts the shell that will run fusermount3. Call it before mounting: the search
// of PATH could otherwise enter the mount, and hang because nothing serves the mount yet.
func startUnmounter(point string) (*Unmounter, error) {
	program, err := exec.LookPath(helper)
	if err != nil {
		return nil, explainHelperError(err, nil)
	}
	u := &Unmounter{point: point}
	u.shell = exec.Command("/bin/sh", "-c", waitThenRun, "sandboxfs-unmounter", program, "-uz", "--", point)
	u.shell.Dir = "/"
	u.shell.Env = []string{}
	u.shell.Stderr = &u.stderr
	u.shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // so that the terminal's signals do not reach it
	if err := u.startShell(); err != nil {
		return nil, fmt.Errorf("cannot start /bin/sh, which is needed to unmount without root: %w", err)
	}
	return u, nil
}

// startShell returns once the shell ignores signals.
func (u *Unmounter) startShell() error {
	ready, err := u.shell.StdoutPipe()
	if err != nil {
		return err
	}
	u.request, err = u.shell.StdinPipe()
	if err != nil {
		return err
	}
	if err := u.shell.Start(); err != nil {
		return err
	}
	if _, err := ready.Read(make([]byte, 1)); err != nil {
		return errors.Join(err, u.shell.Wait())
	}
	return nil
}

// UsesSyscall reports whether Unmount calls umount2 in this process. It is false for a nil Unmounter.
func (u *Unmounter) UsesSyscall() bool {
	return u != nil && u.shell == nil
}

// Unmount removes the mount at once, even if it is in use. Call it at most once.
func (u *Unmounter) Unmount() error {
	if u.UsesSyscall() {
		return Detach(u.point, true)
	}
	_, _ = io.WriteString(u.request, "\n") // fails only if the shell was killed, which Wait reports
	if err := u.shell.Wait(); err != nil {
		cause := explainHelperError(err, u.stderr.Bytes())
		return fmt.Errorf("cannot unmount %s: %s failed: %w; run 'sandboxfs unmount' on it", quote.Single(u.point), helper, cause)
	}
	return nil
}

// Close ends the shell, if there is one, without unmounting. It is safe after Unmount, and on a nil Unmounter.
func (u *Unmounter) Close() {
	if u == nil || u.shell == nil {
		return
	}
	_ = u.request.Close()
	_ = u.shell.Wait() // the shell exits with 1 at end of file
}
