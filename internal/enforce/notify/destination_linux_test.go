package notify

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// ends makes a standard error, and the end from which to read what reached it.
type ends func(t testing.TB) (r, w *os.File)

func pipe(t testing.TB) (r, w *os.File) {
	var fds [2]int
	testbed.Must(t, unix.Pipe2(fds[:], unix.O_CLOEXEC))
	return os.NewFile(uintptr(fds[0]), "r"), os.NewFile(uintptr(fds[1]), "w")
}

func socketPair(t testing.TB) (r, w *os.File) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	testbed.Must(t, err)
	return os.NewFile(uintptr(fds[0]), "r"), os.NewFile(uintptr(fds[1]), "w")
}

func openFile(t testing.TB, path string, flags int) *os.File {
	file, err := os.OpenFile(path, flags|unix.O_NOCTTY, 0o600)
	testbed.Must(t, err)
	return file
}

func terminal(localModes uint32) ends {
	return func(t testing.TB) (r, w *os.File) {
		r = openFile(t, "/dev/ptmx", os.O_RDWR)
		testbed.Must(t, unix.IoctlSetPointerInt(int(r.Fd()), unix.TIOCSPTLCK, 0))
		number, err := unix.IoctlGetUint32(int(r.Fd()), unix.TIOCGPTN)
		testbed.Must(t, err)
		w = openFile(t, fmt.Sprint("/dev/pts/", number), os.O_RDWR)
		testbed.Must(t, unix.IoctlSetTermios(int(w.Fd()), unix.TCSETS, &unix.Termios{Lflag: localModes}))
		return r, w
	}
}

func file(flags int, mode os.FileMode) ends {
	return func(t testing.TB) (r, w *os.File) {
		dir := t.TempDir()
		testbed.Must(t, unix.Mount("tmpfs", dir, "tmpfs", 0, ""))
		t.Cleanup(func() { testbed.Must(t, unix.Unmount(dir, unix.MNT_DETACH)) })
		w = openFile(t, dir+"/f", flags|os.O_CREATE)
		testbed.Must(t, w.Chmod(mode))
		return openFile(t, w.Name(), os.O_RDONLY), w
	}
}

func connection(t testing.TB, network, address string) (accepted, dialled *os.File) {
	listener, err := net.Listen(network, address)
	testbed.Must(t, err)
	defer listener.Close() //nolint:errcheck // done with
	detach := func(conn net.Conn, err error) *os.File {
		testbed.Must(t, err)
		file, err := conn.(interface{ File() (*os.File, error) }).File()
		testbed.Must(t, err)
		testbed.Must(t, conn.Close())
		return file
	}
	dialled = detach(net.Dial(network, listener.Addr().String()))
	return detach(listener.Accept()), dialled
}

func TestOnlySafeDestinationsAreWrittenTo(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "s")
	for name, c := range map[string]struct {
		ends ends
		want string
	}{
		"pipe":           {pipe, "why\n"},
		"socket pair":    {socketPair, "why\n"},
		"terminal":       {terminal(unix.ICANON), "why\n"},
		"file":           {file(os.O_WRONLY, 0o600), "why\n"},
		"raw terminal":   {terminal(0), ""},
		"read-only file": {file(os.O_RDONLY, 0o600), ""},
		"setuid file":    {file(os.O_WRONLY, 0o700|os.ModeSetuid), ""},
		"named socket":   {func(t testing.TB) (r, w *os.File) { return connection(t, "unix", socket) }, ""},
		"accepted socket": {func(t testing.TB) (r, w *os.File) {
			w, r = connection(t, "unix", socket)
			return r, w
		}, ""},
		"network socket": {func(t testing.TB) (r, w *os.File) { return connection(t, "tcp", "127.0.0.1:0") }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			r, w := c.ends(t)
			child := start(t, w)
			tell(NewNotifier(), child.Process, "why")
			child.stop()
			if got := drain(r); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestAPtyMasterAndKernelFilesAreNoDestinations(t *testing.T) {
	for _, path := range []string{"/dev/ptmx", "/dev/null", "/proc/self/comm"} {
		c := start(t, openFile(t, path, os.O_WRONLY))
		if writerFor(procPath(c.PID, "fd/2"), c.PID) != nil {
			t.Errorf("%s would be written to", path)
		}
	}
}

func TestAFileInAnotherMountNamespaceIsWrittenTo(t *testing.T) {
	testbed.NeedPrograms(t, "unshare", "mount")
	testbed.NeedRoot(t)
	c, dir := start(t, nil), t.TempDir()
	c.send(t, fmt.Sprintf(`exec unshare -m sh -c 'mount -t tmpfs tmpfs %[1]s && exec 2>%[1]s/f && echo && read x'`, dir))
	tell(NewNotifier(), c.Process, "why")
	if got := drain(openFile(t, procPath(c.PID, "fd/2"), os.O_RDONLY)); got != "why\n" {
		t.Errorf("got %q", got)
	}
}

// watchedFile counts the requests that looking at, writing to or closing a FUSE file would send.
type watchedFile struct {
	fs.Inode
	requests atomic.Int32
}

func (f *watchedFile) count() syscall.Errno {
	f.requests.Add(1)
	return 0
}

func (f *watchedFile) Open(context.Context, uint32) (fs.FileHandle, uint32, syscall.Errno) {
	return nil, 0, f.count()
}
func (f *watchedFile) Flush(context.Context, fs.FileHandle) syscall.Errno    { return f.count() }
func (f *watchedFile) Statfs(context.Context, *fuse.StatfsOut) syscall.Errno { return f.count() }
func (f *watchedFile) Getattr(context.Context, fs.FileHandle, *fuse.AttrOut) syscall.Errno {
	return f.count()
}

func (f *watchedFile) Write(_ context.Context, _ fs.FileHandle, data []byte, _ int64) (uint32, syscall.Errno) {
	return uint32(len(data)), f.count()
}

func TestAFileOnFUSEIsSentNoRequest(t *testing.T) {
	dir, root, watched := t.TempDir(), &fs.Inode{}, &watchedFile{}
	server, err := fs.Mount(dir, root, &fs.Options{
		MountOptions: fuse.MountOptions{DirectMountStrict: true},
		// The default owner is uid 0. An ordinary user's test namespace does not map it, so nothing could write to the file.
		UID: uint32(os.Geteuid()),
		GID: uint32(os.Getegid()),
		OnAdd: func(ctx context.Context) {
			root.AddChild("f", root.NewPersistentInode(ctx, watched, fs.StableAttr{}), false)
		},
	})
	if err != nil {
		testbed.Missing(t, "FUSE: "+err.Error())
	}
	t.Cleanup(func() { testbed.Must(t, server.Unmount()) })
	c := start(t, nil)
	c.send(t, "exec 2>>"+dir+"/f; echo")
	before := watched.requests.Load()
	tell(NewNotifier(), c.Process, "why")
	if after := watched.requests.Load(); before == 0 || after != before {
		t.Errorf("%d requests became %d", before, after)
	}
}

func TestAServerInTheBackgroundIsNotStoppedByItsTerminal(t *testing.T) {
	const serverVar = "NOTICE_TEST_SERVER"
	if os.Getenv(serverVar) != "" {
		tell(NewNotifier(), Process{PID: os.Getpid()}, "why")
		return
	}
	testbed.NeedPrograms(t, "bash")
	self, err := os.Executable()
	testbed.Must(t, err)
	r, w := terminal(unix.ICANON | unix.TOSTOP)(t)
	shell := exec.Command("bash", "-c", `set -m; "$0" -test.run="^$1\$" & wait $! || { kill -9 $!; exit 1; }`, self, t.Name())
	shell.Env = append(os.Environ(), serverVar+"=1")
	shell.Stdin, shell.Stderr = w, w
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	err = shell.Run()
	testbed.Must(t, w.Close())
	if got := drain(r); err != nil || !strings.HasPrefix(got, "why\n") {
		t.Errorf("got %q, %v", got, err)
	}
}
