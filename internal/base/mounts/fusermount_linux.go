package mounts

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

const helper = "fusermount3"

// attachWithHelper mounts through the setuid fusermount3, which sends the open /dev/fuse back over a socket.
func attachWithHelper(point, options string) (int, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(pair[0]) //nolint:errcheck // only read
	theirs := os.NewFile(uintptr(pair[1]), "socket")
	cmd := exec.Command(helper, "-o", options+",nosuid,nodev,fsname="+name+",subtype="+name, "--", point)
	cmd.ExtraFiles = []*os.File{theirs}
	cmd.Env = []string{"_FUSE_COMMFD=3"}
	err = runHelper(cmd)
	_ = theirs.Close()
	if err != nil && strings.Contains(err.Error(), "user_allow_other") {
		return -1, errors.New("without root, --allow-other needs a line that says user_allow_other in /etc/fuse.conf")
	}
	if err != nil && strings.Contains(err.Error(), "mount failed: Permission denied") {
		return -1, fmt.Errorf("cannot mount on %s: %w; AppArmor may limit where %s can mount, as on Ubuntu 25.04 and later, "+
			"so try a folder in your home, /mnt, /media or /tmp", quote.Single(point), err, helper)
	}
	if err != nil {
		return -1, fmt.Errorf("cannot mount on %s: %w", quote.Single(point), err)
	}
	return receiveDevice(pair[0])
}

func receiveDevice(socket int) (int, error) {
	control := make([]byte, unix.CmsgSpace(4))
	_, size, _, _, err := unix.Recvmsg(socket, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return -1, fmt.Errorf("%s sent no device: %w", helper, err)
	}
	if messages, _ := unix.ParseSocketControlMessage(control[:size]); len(messages) == 1 {
		if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) == 1 {
			return fds[0], nil
		}
	}
	return -1, fmt.Errorf("%s sent no device; reinstall the fuse3 package", helper)
}

func detachWithHelper(point string, lazily bool) error {
	flags := "-u"
	if lazily {
		flags = "-uz"
	}
	cmd := exec.Command(helper, flags, "--", point)
	cmd.Env = []string{} // so that it reports in English
	err := runHelper(cmd)
	if err != nil && strings.HasSuffix(err.Error(), "resource busy") {
		return ErrBusy
	}
	return err
}

func runHelper(cmd *exec.Cmd) error {
	cmd.Dir = "/"
	output, err := cmd.CombinedOutput()
	return explainHelperError(err, output)
}

// explainHelperError replaces an error from running fusermount3 with what the program printed, or with how to install it.
func explainHelperError(err error, output []byte) error {
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return errors.New("that needs root, or " + helper + " from the fuse3 package; sandboxfs run needs neither")
	case err != nil && len(output) > 0:
		return errors.New(quote.Line(strings.TrimSpace(string(output))))
	default:
		return err
	}
}
