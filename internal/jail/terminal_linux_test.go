package jail

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// console is the keyboard and screen of a pseudo-terminal. What a test waits for is computed by the
// shell, or the echo of the typing would match.
type console struct {
	*fixture
	master *os.File
	unread string
}

func (f *fixture) console(argv ...string) *console {
	master, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	f.must(err)
	c := &console{fixture: f, master: os.NewFile(uintptr(master), "master")}
	f.must(c.master.SetDeadline(time.Now().Add(patience)))
	f.must(unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(master, unix.TIOCGPTN)
	f.must(err)
	slave, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	f.must(err)
	defer release(slave)
	cmd := f.outside(argv...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr.Setctty = slave, slave, slave, true
	cmd.Env = append(cmd.Env, "run="+f.program(), "TERM=dumb", "PS1=prompt> ", "HISTFILE=")
	f.must(cmd.Start())
	f.Cleanup(func() {
		release(c.master)
		_ = cmd.Wait()
	})
	return c
}

// press types keys, then waits for each text in turn.
func (c *console) press(keys string, texts ...string) {
	c.Helper()
	_, err := c.master.WriteString(keys)
	c.must(err)
	for _, text := range texts {
		for buffer := make([]byte, 4096); !strings.Contains(c.unread, text); {
			n, err := c.master.Read(buffer)
			if err != nil {
				c.Fatalf("after %q, waiting for %q: %v\n%s", keys, text, err, c.unread)
			}
			c.unread += string(buffer[:n])
		}
		_, c.unread, _ = strings.Cut(c.unread, text)
	}
}

// forEachJob tests under an interactive shell, with the command in a process group of its own and
// in the server's. Typing launch, then a command, runs it.
func forEachJob(t *testing.T, test func(c *console, launch string)) {
	testbed.NeedPrograms(t, "bash")
	for name, launch := range map[string]string{"alone": "$run ", "in a script": `sh -c 'trap : INT; "$@"; exit $?' sh $run `} {
		t.Run(name, func(t *testing.T) {
			forEachUser(t, func(f *fixture) {
				c := f.console("bash", "--norc", "--noediting", "-i")
				c.press("", "prompt> ")
				test(c, launch)
			})
		})
	}
}

func TestCtrlCReachesTheCommandAndSparesTheServer(t *testing.T) {
	forEachJob(t, func(c *console, launch string) {
		c.press(launch+`sh -c 'trap "cat served; exit 9" INT; sleep 100 & echo $((6*7))!; wait'`+"\n", "42!")
		c.press("\x03", "through the mount", "prompt> ")
		c.press("echo status $?\n", "status 9")
	})
}

func TestCtrlZStopsTheJobAndFgContinuesIt(t *testing.T) {
	forEachJob(t, func(c *console, launch string) {
		c.press(launch+`sh -c 'trap "cat served; exit" CONT; sleep 100 & echo $((6*7))!; wait'`+"\n", "42!")
		c.press("\x1a", "Stopped", "prompt> ")
		c.press("fg\n", "through the mount", "prompt> ")
	})
}

func TestACommandCanSuspendItself(t *testing.T) {
	forEachJob(t, func(c *console, launch string) {
		c.press(launch+`sh -c 'kill -TSTP 0; read x; cat $x'`+"\n", "Stopped", "prompt> ")
		c.press("fg\nserved\n", "through the mount", "prompt> ")
	})
}

func TestABackgroundJobWaitsForTheTerminal(t *testing.T) {
	forEachJob(t, func(c *console, launch string) {
		c.press("set -b; "+launch+`sh -c 'read x; cat $x' &`+"\n", "Stopped")
		c.press("fg\nserved\n", "through the mount", "prompt> ")
	})
}

func TestKillingTheGroupSparesTheServerOnATerminal(t *testing.T) {
	forEachJob(t, func(c *console, launch string) {
		c.press(launch+`sh -c 'trap "" TERM; kill -TERM 0; cat served'; echo status $?`+"\n", "through the mount", "status 0")
	})
}

func TestTheTerminalHasANameAndASize(t *testing.T) {
	forEachJob(t, func(c *console, launch string) {
		c.press(launch+`sh -c 'trap "stty size; exit" WINCH; sleep 100 & tty; wait'`+"\n", "/dev/console")
		raw, err := c.master.SyscallConn()
		c.must(err)
		c.must(raw.Control(func(fd uintptr) {
			c.must(unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Row: 33, Col: 99}))
		}))
		c.press("", "33 99")
	})
}

func TestAShellInsideHasJobControl(t *testing.T) {
	forEachJob(t, func(c *console, launch string) {
		c.press(launch+"env PS1=in'ner> ' bash --norc --noediting\n", "inner> ")
		c.press(`sh -c 'echo $((6*7))!; read x; cat $x'`+"\n", "42!")
		c.press("\x1a", "Stopped", "inner> ")
		c.press("fg\nserved\n", "through the mount", "inner> ")
		c.press("suspend\n", "Stopped", "prompt> ")
		c.press("fg\n", "inner> ")
		c.press("exit 5\n", "prompt> ")
		c.press("echo status $?\n", "status 5")
	})
}

func TestAScriptGetsItsTerminalBack(t *testing.T) {
	testbed.NeedPrograms(t, "bash")
	forEachUser(t, func(f *fixture) {
		c := f.console("sh", "-c", `$run bash --norc -ic 'kill -KILL $$'; read x; echo got $x`)
		c.press("typed\n", "got typed")
	})
}

func TestCtrlZWithNoShellToReturnToIsHarmless(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		c := f.console(f.program(), "sh", "-c", `echo ready; read x; cat $x`)
		c.press("", "ready")
		c.press("\x1aserved\n", "through the mount")
	})
}
