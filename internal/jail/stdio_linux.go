package jail

import (
	"fmt"
	"io"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

const stdioCount = 3

// stdio holds init's descriptors that become the command's standard three.
//
// An inherited descriptor belongs to the host's own, writable mount. Its holder can chmod the file,
// or open it for writing through /proc/self/fd, whatever it was opened for. So where it can be, it
// is exchanged for a descriptor of the same file on a read-only mount.
type stdio [stdioCount]uintptr

func streamName(fd int) string {
	return [stdioCount]string{"standard input", "standard output", "standard error"}[fd]
}

// checkStdio refuses a standard descriptor that gives access to more than one file.
func checkStdio() error {
	for fd := range stdioCount {
		st, flags, err := statStream(fd)
		if err != nil {
			return err
		}
		kind := st.Mode & unix.S_IFMT
		if kind == unix.S_IFDIR || kind == unix.S_IFBLK || flags&unix.O_PATH != 0 {
			return fmt.Errorf("%s is a folder, a disk or an O_PATH descriptor, which would lead out of the sandbox: use a file, a pipe or /dev/null", streamName(fd))
		}
	}
	return nil
}

// reopenFilesReadOnly replaces each descriptor of a regular file with one that only reads, unless it is for output.
// Call it after the host's tree is made read-only, and while that tree is still reachable.
func (s *stdio) reopenFilesReadOnly() error {
	for fd := range stdioCount {
		st, flags, err := statStream(fd)
		if err != nil {
			return err
		}
		isForOutput := fd != unix.Stdin && flags&unix.O_ACCMODE != unix.O_RDONLY
		// An unlinked file, such as a here-document, needs no protection.
		if st.Mode&unix.S_IFMT != unix.S_IFREG || isForOutput || st.Nlink == 0 {
			continue
		}
		replacement, err := reopen(fd)
		if err == nil {
			s[fd] = uintptr(replacement)
			continue
		}
		commandCouldChange := int(st.Uid) == os.Geteuid() || unix.Access(fdLink(fd), unix.W_OK) == nil
		if commandCouldChange {
			return fmt.Errorf("cannot make the file on %s read-only (%w): pipe it in with cat", streamName(fd), err)
		}
	}
	return nil
}

// reopenNull exchanges the host's /dev/null, which uid 0 owns, for the one in the new /dev.
func (s *stdio) reopenNull() error {
	for fd := range stdioCount {
		st, flags, err := statStream(fd)
		if err != nil {
			return err
		}
		if st.Mode&unix.S_IFMT != unix.S_IFCHR || st.Rdev != unix.Mkdev(1, 3) {
			continue
		}
		replacement, err := unix.Open("/dev/null", flags&unix.O_ACCMODE|unix.O_CLOEXEC, 0)
		if err != nil {
			return pathError("open", "/dev/null", err)
		}
		s[fd] = uintptr(replacement)
	}
	return nil
}

// returnOffsets copies each replacement's file offset to the inherited descriptor, so that its next reader continues where the command stopped.
func (s *stdio) returnOffsets() {
	for fd, replacement := range s {
		if int(replacement) != fd {
			_ = copyOffset(int(replacement), fd) // the command has run, and its status matters more
		}
	}
}

func reopen(fd int) (int, error) {
	path, ok := pathOf(fd)
	if !ok {
		return 0, unix.ENOENT
	}
	replacement, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	if err := copyOffset(fd, replacement); err != nil {
		closeAll(replacement)
		return 0, err
	}
	return replacement, nil
}

func copyOffset(from, to int) error {
	offset, err := unix.Seek(from, 0, io.SeekCurrent)
	if err == nil {
		_, err = unix.Seek(to, offset, io.SeekStart)
	}
	return err
}

// pathOf returns the path that fd was opened by, if that still leads to the same file.
func pathOf(fd int) (string, bool) {
	var open, named unix.Stat_t
	path, err := os.Readlink(fdLink(fd))
	if err != nil || unix.Fstat(fd, &open) != nil || unix.Stat(path, &named) != nil {
		return "", false
	}
	return path, open.Dev == named.Dev && open.Ino == named.Ino
}

// statStream returns the attributes and the open flags of a standard descriptor.
func statStream(fd int) (st unix.Stat_t, flags int, err error) {
	err = unix.Fstat(fd, &st)
	if err == nil {
		flags, err = unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	}
	return st, flags, pathError("examine", streamName(fd), err)
}

func fdLink(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }
