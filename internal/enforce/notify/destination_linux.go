package notify

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// writer writes one message to a borrowed descriptor, and returns EAGAIN if there is no room yet.
// It never changes the descriptor's flags, which the process shares.
type writer func(fd int, msg []byte) error

// writerFor returns the way to write to the descriptor that link names in /proc, or nil if there is no safe one.
// Process pid is where it came from.
func writerFor(link string, pid int) writer {
	// With AT_STATX_DONT_SYNC, FUSE answers from the kernel's memory. fstat and fstatfs would ask the server.
	var file unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, link, unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE|unix.STATX_MODE|unix.STATX_MNT_ID, &file) != nil {
		return nil
	}
	switch kind := file.Mode & unix.S_IFMT; {
	case kind == unix.S_IFIFO && unnamed(link, "pipe:["):
		return writePipe
	case kind == unix.S_IFSOCK && unnamed(link, "socket:["):
		return writeSocketPair
	case kind == unix.S_IFCHR && isTerminal(file.Rdev_major, file.Rdev_minor):
		return writeTerminal
	case kind == unix.S_IFREG && isPlainFile(&file, pid):
		return writeFile
	}
	return nil
}

// unnamed cannot be fooled by a file's name, since the link to a file starts with a slash.
func unnamed(link, prefix string) bool {
	target, err := os.Readlink(link)
	return err == nil && strings.HasPrefix(target, prefix)
}

// isPlainFile leaves out setuid files, whose bit would survive a write by root.
func isPlainFile(file *unix.Statx_t, pid int) bool {
	return file.Mode&(unix.S_ISUID|unix.S_ISGID) == 0 && storesFiles(filesystemOf(file, pid))
}

func writeFile(fd int, msg []byte) error {
	_, err := unix.Write(fd, msg)
	return err
}
