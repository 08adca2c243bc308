package jail

import (
	"errors"
	"fmt"
	"math"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// initName is init's whole command line.
const initName = "sandboxfs-init"

// InitMain must be called first thing in main. It returns at once, unless this process is the init
// of a jail, when it never returns.
func InitMain() {
	if len(os.Args) == 1 && os.Args[0] == idMapHolderName {
		unix.Exit(0)
	}
	if len(os.Args) != 1 || os.Args[0] != initName || os.Getpid() != 1 {
		return
	}
	l := newLink(os.NewFile(linkFD, "link"))
	status, err := runInit(l)
	last := report{Status: status}
	if err != nil {
		last.Failure = quote.Line(err.Error())
	}
	_ = l.send(last) // fails only if the server is gone
	// Not os.Exit, whose hooks for coverage and races would write and wait inside the view.
	unix.Exit(0)
}

func runInit(l *link) (status int, err error) {
	contexts, err := offerFuse(l)
	if err != nil {
		return 0, errors.Join(err, l.greet())
	}
	// The runtime's own handlers would exit on what the terminal sends to the whole job.
	catch(unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM)
	var p plan
	if err := l.receive(&p); err != nil {
		return 0, err
	}
	streams, err := enterView(p, contexts)
	if err != nil {
		return 0, err
	}
	defer streams.returnOffsets()
	pid, err := startCommand(p, streams)
	if failure := new(execError); errors.As(err, &failure) {
		warn(failure.Error())
		return failure.status(), nil
	} else if err != nil {
		return 0, err
	}
	go obey(l, pid)
	return reap(l, pid)
}

func warn(message string) { fmt.Fprintln(os.Stderr, "sandboxfs:", quote.Line(message)) }

// offerFuse hands the server the devices and the contexts, and keeps only the contexts.
func offerFuse(l *link) (contexts []int, err error) {
	var count int
	if err := l.receive(&count); err != nil {
		return nil, err
	}
	if err := isolateInit(); err != nil {
		return nil, explainNamespaces(err)
	}
	var devices []int
	for range count {
		device, context, err := openFuse()
		if err != nil {
			return nil, err
		}
		defer closeAll(device)
		devices, contexts = append(devices, device), append(contexts, context)
	}
	return contexts, l.greet(append(devices, contexts...)...)
}

// isolateInit keeps init's mounts from the host, and its memory and descriptors from the command.
func isolateInit() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return pathError("make private", "/", err)
	}
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	return os.NewSyscallError("close_range", unix.CloseRange(linkFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC))
}

// obey carries out the server's orders, and ends the jail when the server is gone.
func obey(l *link, command int) {
	for {
		var o order
		if l.receive(&o) != nil {
			unix.Exit(1)
		}
		target := command
		// A group that is shared with the server has no number in here.
		if group, err := unix.Getpgid(command); o.WholeGroup && err == nil && group > 1 {
			target = -group
			if o.Foreground {
				handTerminal(group)
			}
		}
		_ = unix.Kill(target, o.Signal) // the command may have just ended
	}
}

// reap collects the command and every orphan, until the command ends.
func reap(l *link, command int) (status int, err error) {
	for {
		var ws syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &ws, syscall.WUNTRACED, nil)
		switch {
		case err != nil && !errors.Is(err, unix.EINTR):
			return 0, os.NewSyscallError("wait4", err)
		case pid != command:
		case !ws.Stopped():
			return exitStatus(ws), nil
		default:
			if err := l.send(report{Stop: &stop{pid, ws.StopSignal()}}); err != nil {
				return 0, err
			}
		}
	}
}
