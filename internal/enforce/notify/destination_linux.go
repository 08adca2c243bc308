package notify

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// writer writes one message to a duplicate of a process's descriptor, and returns EAGAIN if there is no room yet.
// It never changes the descriptor's flags, which the process shares.
type writer func(fd int, msg []byte) error

// writerFor returns the writer for the descriptor that link names in /proc, or nil if no write to it is safe.
// pid is the process that the descriptor came from.
func writerFor(link string, pid int) writer {
	// With AT_STATX_DONT_SYNC, FUSE answers from the kernel's memory. fstat and fstatfs would ask the server.
	var file unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, link, unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE|unix.STATX_MODE|unix.STATX_MNT_ID, &file) != nil {
		return nil
	}
	kind := file.Mode & unix.S_IFMT
	switch {
	case kind == unix.S_IFIFO && isAnonymous(link, "pipe:["):
		return writePipe
	case kind == unix.S_IFSOCK && isAnonymous(link, "socket:["):
		return writeSocketPair
	case kind == unix.S_IFCHR && isTerminal(file.Rdev_major, file.Rdev_minor):
		return writeTerminal
	case kind == unix.S_IFREG && isPlainFile(&file, pid):
		return writeFile
	}
	return nil
}

// isAnonymous reports whether link leads to a pipe or socket that has no path.
// A file's name cannot imitate prefix, because the link to a file starts with a slash.
func isAnonymous(link, prefix string) bool {
	target, err := os.Readlink(link)
	return err == nil && strings.HasPrefix(target, prefix)
}

// isPlainFile reports whether a regular file is safe to write to. A setuid or setgid file is not, because its bit would survive a write by root.
func isPlainFile(file *unix.Statx_t, pid int) bool {
	return file.Mode&(unix.S_ISUID|unix.S_ISGID) == 0 && storesFiles(filesystemOf(file, pid))
}

func writeFile(fd int, msg []byte) error {
	_, err := unix.Write(fd, msg)
	return err
}
