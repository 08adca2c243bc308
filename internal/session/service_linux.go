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
	// detachedVariable tells the server that it is the background half of mount --detach.
	detachedVariable = "SANDBOXFS_DETACHED"
	// messagesFile, in the session's folder, takes what a detached server would have printed.
	messagesFile = "server.log"
)

func isDetached() bool { return os.Getenv(detachedVariable) != "" }

// detach starts this very command again in the background, and passes on the
// line with which that says it is ready. Until then the two share standard error.
func detach() error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	server := exec.Command(program, os.Args[1:]...)
	server.Env, server.Stderr = append(os.Environ(), detachedVariable+"=1"), os.Stderr
	server.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	said, err := server.StdoutPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		return fmt.Errorf("cannot start the server in the background: %w", err)
	}
	if id, err := bufio.NewReader(said).ReadString('\n'); err == nil {
		_, err = fmt.Print(id)
		return err
	}
	if err := server.Wait(); !server.ProcessState.Exited() {
		return fmt.Errorf("the server ended before it was ready: %w", err)
	}
	return ErrReported
}

// announce tells whoever started the server that the mount answers.
func (s *session) announce(detached bool) error {
	// A server that stayed in its folder would keep that one's filesystem busy.
	if err := os.Chdir("/"); err != nil {
		return err
	}
	if socket := os.Getenv("NOTIFY_SOCKET"); socket != "" {
		if err := notify(socket, fmt.Sprintf("READY=1\nMAINPID=%d", os.Getpid())); err != nil {
			s.options.Warn("cannot tell systemd that the mount is ready: " + err.Error())
		}
	}
	if !detached {
		return nil
	}
	messages, err := os.OpenFile(filepath.Join(s.folder, messagesFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	err = unix.Dup3(int(messages.Fd()), 2, 0)
	if err == nil {
		_, err = fmt.Println(s.live.ID)
	}
	return errors.Join(err, unix.Dup3(int(messages.Fd()), 1, 0), messages.Close())
}

// notify speaks sd_notify(3).
func notify(socket, message string) error {
	conn, err := net.Dial("unixgram", socket)
	if err != nil {
		return err
	}
	_, err = conn.Write([]byte(message))
	return errors.Join(err, conn.Close())
}
