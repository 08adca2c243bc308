package jail

import (
	"os"
	"os/signal"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// catch returns a channel that receives the signals. A signal that is ignored, as under nohup, stays ignored, so that the command inherits that.
func catch(signals ...os.Signal) chan os.Signal {
	caught := make(chan os.Signal, 2*len(signals))
	for _, s := range signals {
		if !signal.Ignored(s) {
			signal.Notify(caught, s)
		}
	}
	return caught
}

// raise signals the calling thread. A signal to the process may take effect after the call returns.
func raise(s unix.Signal) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), s)
}

// whileBlocking calls do on a thread that blocks s.
func whileBlocking(s unix.Signal, do func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var block, before unix.Sigset_t
	block.Val[0] = 1 << (s - 1)
	if err := unix.PthreadSigmask(unix.SIG_BLOCK, &block, &before); err != nil {
		return
	}
	do()
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil)
}

// pending reports whether s, which the calling thread blocks, is pending.
func pending(s unix.Signal) bool {
	var set uint64
	_, _, errno := unix.RawSyscall(unix.SYS_RT_SIGPENDING, uintptr(unsafe.Pointer(&set)), unsafe.Sizeof(set), 0)
	return errno == 0 && set&(1<<(s-1)) != 0
}

// discard consumes one pending s, if there is one.
func discard(s unix.Signal) {
	set := uint64(1) << (s - 1)
	var noWait unix.Timespec
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGTIMEDWAIT, uintptr(unsafe.Pointer(&set)), 0, uintptr(unsafe.Pointer(&noWait)), unsafe.Sizeof(set), 0, 0)
}
