package fusefs

import (
	"cmp"
	"encoding/binary"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

const (
	// spinTime is how long the device is polled before sleeping. Waking a
	// sleeping thread costs more than serving most requests.
	spinTime = 100 * time.Microsecond
	// stallTime is how long the device may go unread before another worker starts.
	stallTime = time.Millisecond
	// backlog is how many requests that another worker could have served must be
	// found waiting, with no pause between, before one is started.
	backlog = 4
	// bufferSize holds the largest request or reply, with its headers.
	bufferSize = maxTransfer + 64<<10
	opRead     = 15
)

// transport moves requests and replies between /dev/fuse and the protocol server.
//
// A worker answers the requests that it reads itself, so a lone caller is served
// by one thread with no hand-over. One worker at a time waits on the device.
// Others start when requests queue up or one is slow, and end when none is left.
type transport struct {
	// finish is called for each request, between its handler and its reply.
	finish   func(request uint64)
	device   int
	wake     int // an eventfd that interrupts poll when the session ends
	protocol *fuse.ProtocolServer
	spins    bool          // poll for spinTime before sleeping; needs a second CPU
	waiting  atomic.Bool   // a worker is waiting on the device
	served   atomic.Uint64 // requests read
	workers  atomic.Int32
	running  sync.WaitGroup
	active   chan struct{} // wakes the watchdog when a request arrives
	spare    chan []byte   // unused buffers
	ended    chan struct{}
	end      func() // closes ended and signals wake, once
}

// startTransport answers the kernel's INIT, and serves the rest in the background.
func startTransport(device int, protocol *fuse.ProtocolServer, finish func(request uint64)) (*transport, error) {
	wake, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	t := &transport{
		device: device, wake: wake, protocol: protocol, finish: finish, spins: min(runtime.NumCPU(), runtime.GOMAXPROCS(0)) > 1,
		active: make(chan struct{}, 1), spare: make(chan []byte, runtime.GOMAXPROCS(0)), ended: make(chan struct{}),
	}
	t.end = sync.OnceFunc(func() {
		close(t.ended)
		_, _ = unix.Write(wake, binary.NativeEndian.AppendUint64(nil, 1))
	})
	if err := errors.Join(unix.SetNonblock(device, true), t.handleInit()); err != nil {
		_ = unix.Close(wake)
		return nil, err
	}
	t.running.Go(t.watchdog)
	t.addWorker()
	return t, nil
}

func (t *transport) handleInit() error {
	buf, err := t.buffer()
	if err != nil {
		return err
	}
	defer t.recycle(buf)
	n := t.wait(buf[:bufferSize])
	if n == 0 {
		return unix.ENODEV
	}
	t.answer(buf[:n], buf[bufferSize:])
	return nil
}

func (t *transport) stop() {
	t.end()
	t.running.Wait()
	_ = unix.Close(t.wake)
	for len(t.spare) > 0 {
		_ = unix.Munmap(<-t.spare)
	}
}

// buffer is room for a request and its reply. It is mapped rather than
// allocated, so only the pages that are used cost memory.
func (t *transport) buffer() ([]byte, error) {
	select {
	case buf := <-t.spare:
		return buf, nil
	default:
		return unix.Mmap(-1, 0, 2*bufferSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	}
}

func (t *transport) recycle(buf []byte) {
	select {
	case t.spare <- buf:
	default:
		_ = unix.Munmap(buf)
	}
}

func (t *transport) addWorker() {
	t.workers.Add(1)
	t.running.Go(func() {
		defer t.workers.Add(-1)
		if buf, err := t.buffer(); err == nil {
			t.work(buf[:bufferSize], buf[bufferSize:])
			t.recycle(buf)
		}
	})
}

// work reads and answers requests. It returns when the session ends, or when no request is ready and another worker is waiting.
func (t *transport) work(in, out []byte) {
	header := (*fuse.InHeader)(unsafe.Pointer(&in[0]))
	queued := 0 // requests found waiting that another worker could have served
	var lastCaller uint32
	for {
		n := t.read(in)
		if n == 0 {
			queued = 0
			if !t.waiting.CompareAndSwap(false, true) {
				return
			}
			n = t.wait(in)
			t.waiting.Store(false)
		} else if header.Opcode == opRead || header.Pid != lastCaller && header.Pid != 0 {
			queued++ // a caller makes one request at a time, except for readahead
		}
		if n == 0 {
			return
		}
		lastCaller = cmp.Or(header.Pid, lastCaller)
		t.served.Add(1)
		if len(t.active) == 0 {
			select {
			case t.active <- struct{}{}:
			default:
			}
		}
		if queued >= backlog && int(t.workers.Load()) < cap(t.spare) {
			queued = 0
			t.addWorker()
		}
		t.answer(in[:n], out)
	}
}

// read reads a request into in and returns its size, or 0 if none is ready.
func (t *transport) read(in []byte) int {
	if t.hasEnded() {
		return 0
	}
	// The read cannot block, so RawSyscall can skip the Go scheduler.
	n, _, errno := unix.RawSyscall(unix.SYS_READ, uintptr(t.device), uintptr(unsafe.Pointer(&in[0])), uintptr(len(in)))
	switch errno {
	case 0:
		return int(n)
	case unix.EAGAIN, unix.EINTR, unix.ENOENT:
	default:
		t.end()
	}
	return 0
}

func (t *transport) hasEnded() bool {
	select {
	case <-t.ended:
		return true
	default:
		return false
	}
}

// wait blocks until it has read a request into in, and returns its size, or 0 once the session is over.
func (t *transport) wait(in []byte) int {
	for start := time.Now(); !t.hasEnded(); {
		if t.spins && time.Since(start) < spinTime {
			_, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
		} else {
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(t.device), Events: unix.POLLIN}, {Fd: int32(t.wake), Events: unix.POLLIN}}, -1)
		}
		if n := t.read(in); n > 0 {
			return n
		}
	}
	return 0
}

func (t *transport) answer(request, out []byte) {
	id := (*fuse.InHeader)(unsafe.Pointer(&request[0])).Unique
	n, _ := t.protocol.HandleRequest([][]byte{request}, [][]byte{out})
	t.finish(id)
	if n > 0 {
		// The write cannot block, and fails only if the caller or the mount has gone.
		_, _, _ = unix.RawSyscall(unix.SYS_WRITE, uintptr(t.device), uintptr(unsafe.Pointer(&out[0])), uintptr(n))
	}
}

// watchdog starts a worker whenever all the others are blocked. It sleeps while the mount is idle.
func (t *transport) watchdog() {
	for {
		select {
		case <-t.ended:
			return
		case <-t.active:
		}
		for busy := true; busy && !t.hasEnded(); {
			before := t.served.Load()
			time.Sleep(stallTime)
			switch {
			case t.served.Load() != before:
			case t.waiting.Load():
				busy = false
			default:
				t.addWorker()
			}
		}
	}
}
