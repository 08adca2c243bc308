package tests

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// printedOnTerminal runs a command with a new terminal as its standard output.
func printedOnTerminal(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	defer master.Close()
	must(t, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	must(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	cmd.Stdout = terminal
	must(t, cmd.Start())
	must(t, terminal.Close())
	text, _ := io.ReadAll(master) // reading fails with EIO once the command has closed the terminal
	must(t, cmd.Wait())
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func TestOnlyATerminalGetsColour(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "", files{"id_rsa": "x", "expected.yaml": "- {path: id_rsa, deny: read}"})
	s.Refuses("cat id_rsa", "credentials")
	for _, command := range []string{"inspect id_rsa", "why", "log", "status", "status --all", "policy test expected.yaml"} {
		args := strings.Fields(command)
		piped := s.Do(args...).Stdout
		omits(t, piped, "\x1b")
		contains(t, printedOnTerminal(t, s.Command("sandboxfs", args...)), "\x1b[0m")
		plain := s.Command("sandboxfs", args...)
		plain.Env = append([]string{"NO_COLOR=1"}, plain.Env...)
		equal(t, command+" with NO_COLOR", printedOnTerminal(t, plain), piped)
	}
}
