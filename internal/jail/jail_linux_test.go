package jail

import (
	"io"
	"os"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestTheMountIsAtTheRootsOwnPath(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.want(f.shell(`pwd; ls; echo new > new`), f.Root+"\nserved\n")
		f.wantFile(f.Served+"/new", "new\n")
		f.want(f.shell(`grep -c "^sandboxfs $PWD fuse.sandboxfs rw,nosuid,nodev.*default_permissions,max_read=1048576" /proc/mounts`), "1\n")
		f.want(f.outside("ls"), "backing\n")
	})
}

func TestTheCommandGetsItsArgumentsEnvironmentAndUmask(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.env = append(f.env, "ODD=\xfe")
		f.want(f.inside("sh", "-c", `echo "$ODD $1 [$2]"; umask`, "sh", "\xff", ""), "\xfe \xff []\n0027\n")
	})
}

func TestTheServerCanBorrowTheCallersDescriptor(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.wantLine(f.shell(`test -e greet`), 1, "hello from the server")
	})
}

func TestStatusIsAsFromEnv(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.write(f.Served+"/script", "echo no interpreter line")
		f.must(os.Chmod(f.Served+"/served", 0o644))
		f.wantLine(f.shell(`echo bye; exit 7`), 7, "bye")
		f.wantLine(f.shell(`echo bye; kill -KILL $$`), 137, "bye")
		f.wantLine(f.inside("absent"), 127, "cannot run 'absent': not found")
		f.wantLine(f.inside("./served"), 126, "permission denied")
		f.wantLine(f.inside("./script"), 0, "no interpreter line")
		f.env = []string{"PATH=/absent:" + f.Root}
		f.wantLine(f.inside("script"), 0, "no interpreter line")
		f.wantLine(f.inside("served"), 126, "permission denied")
	})
}

func TestBadSettingsStartNothing(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.wantLine(f.inside(), 125, "no command")
		f.Dir = f.user.TempDir(f)
		f.Hide = []string{f.Dir + "/.."}
		f.wantLine(f.inside("echo"), 125, "start from a folder inside the root")
		f.Root = "/"
		f.wantLine(f.inside("echo"), 125, "the root cannot be '/'")
	})
}

func TestCloseInsteadOfRunStartsNothing(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.CloseEarly = true
		f.want(f.inside("echo", "started"), "")
	})
}

func TestSignalsReachTheCommandWhileTheMountWorks(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		for _, signal := range []syscall.Signal{unix.SIGTERM, unix.SIGHUP, unix.SIGINT, unix.SIGQUIT} {
			cmd := f.shell(`trap 'cat served; exit 9' TERM HUP INT QUIT; sleep 100 & echo ready; wait`)
			out := f.start(cmd)
			f.must(cmd.Process.Signal(signal))
			rest, err := io.ReadAll(out)
			if status := f.status(cmd.Wait()); err != nil || status != 9 || string(rest) != "through the mount\n" {
				f.Errorf("%v: status %d, output %q, %v", signal, status, rest, err)
			}
		}
	})
}

func TestAnIgnoredHangupStaysIgnored(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.want(f.outside("nohup", f.program(), "sh", "-c", `kill -HUP $$; echo alive`), "alive\n")
	})
}

func TestNothingOutlivesTheServerOrTheCommand(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.want(f.shell(`setsid sleep 100 &`), "")
		cmd := f.shell(`setsid sleep 100 & echo ready; wait`)
		out := f.start(cmd)
		f.must(cmd.Process.Kill())
		_, err := io.ReadAll(out)
		f.must(err)
		f.status(cmd.Wait())
	})
}

func TestInitReapsOrphans(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.want(f.shell(`pid=$(sleep 0.01 & echo $!); while test -e /proc/$pid; do sleep 0.01; done`), "")
	})
}
