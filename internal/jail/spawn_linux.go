package jail

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// initProcess is the server's handle for init.
type initProcess struct {
	process      *os.Process
	fdSocket     *link    // the server's end of fdSocketFD
	replaySocket *os.File // the server's end of replayFD
	reaped       chan struct{}
	state        *os.ProcessState // set before reaped is closed; nil if the wait failed
}

func spawnInit(outputs *outputs) (*initProcess, *link, error) {
	ours := make([]*os.File, replayFD+1)
	theirs := slices.Clone(ours)
	for _, fd := range []int{linkFD, fdSocketFD, replayFD} {
		var err error
		ours[fd], theirs[fd], err = socketPair()
		if err != nil {
			releaseAll(slices.Concat(ours, theirs))
			return nil, nil, err
		}
	}
	defer releaseAll(theirs)
	p := &initProcess{fdSocket: newLink(ours[fdSocketFD]), replaySocket: ours[replayFD], reaped: make(chan struct{})}
	standard := []*os.File{os.Stdin, outputs.stdout, outputs.stderr}
	started := make(chan error)
	go p.startAndWait(slices.Concat(standard, theirs[stdioCount:]), started)
	if err := <-started; err != nil {
		releaseAll(ours)
		return nil, nil, explainNamespaces(err)
	}
	return p, newLink(ours[linkFD]), nil
}

// releaseAll passes over nil.
func releaseAll(files []*os.File) {
	for _, file := range files {
		release(file)
	}
}

// startAndWait starts init and waits for it on one locked thread, because the kernel sends Pdeathsig when the
// thread that forked exits, even if its process lives on.
func (p *initProcess) startAndWait(files []*os.File, started chan<- error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	idMap := newIDMap()
	files[idMapFD] = idMap
	var err error
	p.process, err = os.StartProcess("/proc/self/exe", []string{initName}, &os.ProcAttr{
		Dir:   "/",
		Env:   []string{},
		Files: files,
		Sys:   namespaces(),
	})
	release(idMap)
	started <- err
	if err == nil {
		p.state, _ = p.process.Wait()
		close(p.reaped)
	}
}

func namespaces() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC,
		Pdeathsig:  unix.SIGKILL,
	}
	uid := os.Geteuid()
	gid := os.Getegid()
	if uid != 0 {
		attr.Cloneflags |= unix.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		// In a user namespace of its own the command can search any folder that the user owns,
		// whatever its mode. Init must see as far, to cover what lies there. Overlayfs acts with
		// init's rights, in a work folder of mode 0.
		attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SETPCAP, unix.CAP_DAC_READ_SEARCH, unix.CAP_DAC_OVERRIDE, unix.CAP_NET_ADMIN}
	}
	return attr
}

// kill returns once the pid namespace is empty: init cannot be reaped before that.
func (p *initProcess) kill() {
	_ = p.process.Kill() // fails only if init has been reaped
	<-p.reaped
}

// outcome returns Run's result for an init that ended without a final report.
func (p *initProcess) outcome() (int, error) {
	p.kill()
	if p.state != nil {
		if ws, ok := p.state.Sys().(syscall.WaitStatus); ok && ws.Signaled() {
			return exitStatus(ws), nil
		}
	}
	return 0, fmt.Errorf("the sandbox's init ended unexpectedly (%v)", p.state)
}
