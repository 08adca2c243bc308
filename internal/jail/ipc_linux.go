package jail

import (
	"encoding/gob"
	"errors"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// The descriptors that init inherits, besides the standard three.
const (
	// linkFD is init's end of the link to the server.
	linkFD = 3
	// fdSocketFD is a second socket to the server, on which it asks for the descriptors of a Network.
	// On linkFD, the gob decoder would read ahead and drop them.
	fdSocketFD = 4
	// idMapFD is the user namespace from [newIDMap], or is closed.
	idMapFD = 5
	// replayFD is a third socket to the server, on which init serves as the helper of package replay.
	replayFD = 6
)

// plan is the server's second message, after the number of FUSE mounts. Every later message is a signalRequest.
type plan struct {
	Config Config
	Group  group
}

// signalRequest asks init to signal the command.
type signalRequest struct {
	Signal     syscall.Signal
	WholeGroup bool // signal its process group, if it has one inside
	Foreground bool // first hand the terminal to that group
}

// report is a message from init to the server. A report without Stop is the last one.
type report struct {
	Failure string
	Stop    *stop
	Status  int
}

// stop tells that the command was stopped.
type stop struct {
	PID    int // as numbered inside
	Signal syscall.Signal
}

// link is the socket between the server and init. It speaks gob, since arguments and paths need
// not be UTF-8. One goroutine may receive while any number send.
type link struct {
	socket  *os.File
	encoder *gob.Encoder
	decoder *gob.Decoder
}

func socketPair() (ours, theirs *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	return os.NewFile(uintptr(fds[0]), "link"), os.NewFile(uintptr(fds[1]), "link"), nil
}

func newLink(socket *os.File) *link {
	return &link{socket, gob.NewEncoder(socket), gob.NewDecoder(socket)}
}

func (l *link) send(message any) error    { return l.encoder.Encode(message) }
func (l *link) receive(message any) error { return l.decoder.Decode(message) }
func (l *link) close()                    { release(l.socket) }

// sendFDs sends one byte that carries fds. If there are none, the sender must follow it with a report of the failure.
func (l *link) sendFDs(fds ...int) error {
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	return os.NewSyscallError("sendmsg", unix.Sendmsg(int(l.socket.Fd()), []byte{0}, rights, nil, unix.MSG_NOSIGNAL))
}

// receiveFDs returns the count descriptors that init sent, or init's reason for sending none.
func (l *link) receiveFDs(count int) ([]int, error) {
	rights := make([]byte, unix.CmsgSpace(4*count))
	_, size, _, _, err := unix.Recvmsg(int(l.socket.Fd()), make([]byte, 1), rights, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("recvmsg", err)
	}
	if size == 0 {
		return nil, l.failure()
	}
	messages, err := unix.ParseSocketControlMessage(rights[:size])
	if err != nil {
		return nil, err
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil || len(fds) != count {
		closeAll(fds...)
		return nil, errors.New("cannot receive the sandbox's descriptors: raise the limit on open files with 'ulimit -n'")
	}
	return fds, nil
}

var errInitEnded = errors.New("the sandbox's init ended as it started")

// failure reads the report that says why init sent no descriptors.
func (l *link) failure() error {
	var r report
	err := l.receive(&r)
	if errors.Is(err, io.EOF) {
		return errInitEnded
	}
	if err != nil {
		return err
	}
	return errors.New(r.Failure)
}

func closeAll(fds ...int) {
	for _, fd := range fds {
		_ = unix.Close(fd)
	}
}
