package session

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// detachedVariable tells the server that it is the background process of mount --detach.
	detachedVariable = "SANDBOXFS_DETACHED"
	// messagesFile, in the session's directory, receives a detached server's standard output and standard error.
	messagesFile = "server.log"
)

func isDetached() bool { return os.Getenv(detachedVariable) != "" }

// startDetached runs this same command line again in the background, and prints the session id that the new process writes when it is ready.
// Until then the two processes share standard error.
func startDetached() error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	server := exec.Command(program, os.Args[1:]...)
	server.Env = append(os.Environ(), detachedVariable+"=1")
	server.Stderr = os.Stderr
	server.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stdout, err := server.StdoutPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		return fmt.Errorf("cannot start the server in the background: %w", err)
	}
	if id, err := bufio.NewReader(stdout).ReadString('\n'); err == nil {
		_, err = fmt.Print(id)
		return err
	}
	err = server.Wait()
	if !server.ProcessState.Exited() {
		return fmt.Errorf("the server ended before it was ready: %w", err)
	}
	return ErrReported
}

// announceReady tells whoever started the server that the mount answers.
func (s *session) announceReady(detached bool) error {
	// Leave the working directory, which would otherwise keep its filesystem busy.
	if err := os.Chdir("/"); err != nil {
		return err
	}
	if socket := os.Getenv("NOTIFY_SOCKET"); socket != "" {
		if err := notifySystemd(socket, fmt.Sprintf("READY=1\nMAINPID=%d", os.Getpid())); err != nil {
			s.options.Warn("cannot tell systemd that the mount is ready: " + err.Error())
		}
	}
	if !detached {
		return nil
	}
	messages, err := os.OpenFile(filepath.Join(s.dir, messagesFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	// The parent exits once it has read the id, so let go of its standard error first.
	err = unix.Dup3(int(messages.Fd()), unix.Stderr, 0)
	if err == nil {
		_, err = fmt.Println(s.live.ID)
	}
	return errors.Join(err, unix.Dup3(int(messages.Fd()), unix.Stdout, 0), messages.Close())
}

// notifySystemd sends a message as sd_notify(3) does.
func notifySystemd(socket, message string) error {
	conn, err := net.Dial("unixgram", socket)
	if err != nil {
		return err
	}
	_, err = conn.Write([]byte(message))
	return errors.Join(err, conn.Close())
}
