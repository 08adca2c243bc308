package gate

import (
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/tree"
)

const noSetuid = "setuid and setgid bits cannot be set in a sandbox"

// raisingBits are the bits of a regular file's mode that raise the rights of
// whoever runs it. Setgid does so only with the group's execute bit.
func raisingBits(mode uint32) uint32 {
	if mode&syscall.S_IXGRP == 0 {
		return mode & syscall.S_ISUID
	}
	return mode & (syscall.S_ISUID | syscall.S_ISGID)
}

// dropRaisingBits does what the kernel does at a write by anyone but a root server.
func dropRaisingBits(file tree.File) error {
	attr, err := file.Stat()
	if err == nil && raisingBits(attr.Mode) != 0 {
		err = writer.File(file).Chmod(attr.Mode &^ (raisingBits(attr.Mode) | syscall.S_IFMT))
	}
	if err == syscall.EPERM {
		return nil // then the server is not root
	}
	return err
}
