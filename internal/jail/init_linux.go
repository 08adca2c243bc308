package jail

import (
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/replay"
)

// initName is init's whole command line.
const initName = "sandboxfs-init"

// Init keeps its main thread from other goroutines. One that entered the command's network there would take /proc/self/net along.
func init() {
	if len(os.Args) == 1 && os.Args[0] == initName {
		runtime.LockOSThread()
	}
}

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

// runInit builds the view, runs the command, and returns the command's exit status.
func runInit(l *link) (status int, err error) {
	contexts, err := sendFuseFDs(l)
	if err != nil {
		return 0, errors.Join(err, l.sendFDs())
	}
	// Go's default handlers would exit on a signal that the terminal sends to the whole job.
	catch(unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM)
	var p plan
	if err := l.receive(&p); err != nil {
		return 0, err
	}
	network, err := makeNetwork(p.Config.Network)
	if err != nil {
		return 0, err
	}
	streams, err := enterView(p, contexts)
	if err != nil {
		return 0, err
	}
	defer streams.returnOffsets()
	pid, err := startCommand(p, streams, network)
	if failure, ok := errors.AsType[*execError](err); ok {
		warn(failure.Error())
		return failure.status(), nil
	}
	if err != nil {
		return 0, err
	}
	go serveSignalRequests(l, pid)
	go replay.Help(os.NewFile(replayFD, "replay"), p.Config.Root)
	return reap(l, pid)
}

func warn(message string) { fmt.Fprintln(os.Stderr, "sandboxfs:", quote.Line(message)) }

// sendFuseFDs opens as many FUSE devices and contexts as the server asks for, and sends them to it. Init keeps only the contexts.
func sendFuseFDs(l *link) (contexts []int, err error) {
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
		devices = append(devices, device)
		contexts = append(contexts, context)
	}
	return contexts, l.sendFDs(append(devices, contexts...)...)
}

// isolateInit stops init's mounts from propagating to the host, and closes init's memory and descriptors to the command.
func isolateInit() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return pathError("make private", "/", err)
	}
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	return os.NewSyscallError("close_range", unix.CloseRange(linkFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC))
}

// serveSignalRequests signals the command whenever the server asks. When the server is gone it exits, which ends the jail.
func serveSignalRequests(l *link, command int) {
	for {
		var request signalRequest
		if err := l.receive(&request); err != nil {
			unix.Exit(1)
		}
		target := command
		// A process group that is shared with the server has no id in this pid namespace.
		group, err := unix.Getpgid(command)
		hasOwnGroup := err == nil && group > 1
		if request.WholeGroup && hasOwnGroup {
			target = -group
			if request.Foreground {
				handTerminal(group)
			}
		}
		_ = unix.Kill(target, request.Signal) // the command may have just ended
	}
}

// reap waits for the command and for every orphan, until the command ends. It tells the server each time the command stops.
func reap(l *link, command int) (status int, err error) {
	for {
		var ws syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &ws, syscall.WUNTRACED, nil)
		switch {
		case err != nil && !errors.Is(err, unix.EINTR):
			return 0, os.NewSyscallError("wait4", err)
		case pid != command:
			// An orphan changed state, or the wait was interrupted.
		case !ws.Stopped():
			return exitStatus(ws), nil
		default:
			if err := l.send(report{Stop: &stop{pid, ws.StopSignal()}}); err != nil {
				return 0, err
			}
		}
	}
}
