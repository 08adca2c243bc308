package jail

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// execError means that the jail is sound but the command cannot be run in it.
type execError struct {
	name  string
	cause error
}

func (e *execError) Error() string {
	if e.status() == 127 {
		return fmt.Sprintf("cannot run %s: not found in the sandbox; check the name and PATH, "+
			"and if it or its interpreter lies elsewhere, show that with --readable", quote.Single(e.name))
	}
	return fmt.Sprintf("cannot run %s: %v", quote.Single(e.name), e.cause)
}

func (e *execError) status() int {
	if errors.Is(e.cause, fs.ErrNotExist) {
		return 127
	}
	return 126
}

// startCommand forks from a thread that has given up every privilege, since Go runs no code between
// fork and exec. The thread stays locked, so the runtime discards it.
func startCommand(p plan, streams *stdio, network *innerNetwork) (pid int, err error) {
	attr := &syscall.ProcAttr{
		Env:   p.Config.Env,
		Files: streams[:],
		Sys:   &syscall.SysProcAttr{Setpgid: p.Group != sharedGroup},
	}
	if p.Group == foregroundGroup {
		tty := openTerminal()
		defer tty.close()
		attr.Sys.Foreground = tty.exists()
		attr.Sys.Ctty = int(tty)
	}
	unix.Umask(p.Config.Umask)
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		pid, err = confineAndExec(p, attr, network)
	}()
	<-done
	return pid, err
}

// confineAndExec confines the calling thread for good, and starts the command from it. The caller must have locked the thread.
func confineAndExec(p plan, attr *syscall.ProcAttr, network *innerNetwork) (int, error) {
	if err := network.enter(); err != nil {
		return 0, err
	}
	if err := restrictThread(p.Group); err != nil {
		return 0, fmt.Errorf("cannot take the command's privileges away: %w", err)
	}
	if err := network.filterCalls(); err != nil {
		return 0, fmt.Errorf("cannot keep the command in its network: %w", err)
	}
	pid, err := forkExec(p.Config.Argv, attr)
	if err != nil {
		return pid, &execError{name: p.Config.Argv[0], cause: err}
	}
	return pid, nil
}

// forkExec searches PATH as execvp(3) does: it reports EACCES only if no later directory has the program.
func forkExec(argv []string, attr *syscall.ProcAttr) (int, error) {
	var failure error = unix.ENOENT
	for _, path := range candidates(argv[0], attr.Env) {
		pid, err := syscall.ForkExec(path, argv, attr)
		if errors.Is(err, unix.ENOEXEC) {
			pid, err = syscall.ForkExec("/bin/sh", append([]string{"/bin/sh", path}, argv[1:]...), attr)
		}
		if errors.Is(err, unix.EACCES) {
			failure = err
		} else if !errors.Is(err, unix.ENOENT) {
			return pid, err
		}
	}
	return 0, failure
}

// candidates returns the files that a command name may stand for, in the order of the PATH in env.
func candidates(name string, env []string) (paths []string) {
	if strings.Contains(name, "/") {
		return []string{name}
	}
	search, ok := lookupEnv(env, "PATH")
	if !ok {
		search = "/usr/local/bin:/usr/bin:/bin"
	}
	for dir := range strings.SplitSeq(search, ":") {
		if dir == "" {
			dir = "."
		}
		if info, err := os.Stat(dir + "/" + name); err == nil && !info.IsDir() {
			paths = append(paths, dir+"/"+name)
		}
	}
	return paths
}

func lookupEnv(env []string, name string) (string, bool) {
	for _, entry := range env {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value, true
		}
	}
	return "", false
}
