package vfs

import (
	"strings"
	"syscall"
)

// AccessACL is the extended attribute that holds a file's ACL.
const AccessACL = "system.posix_acl_access"

// SetIDBits gives the bits of a regular file's mode that raise the rights of whoever runs it.
// Setgid does so only together with the group's execute bit.
func SetIDBits(mode uint32) uint32 {
	if mode&syscall.S_IXGRP == 0 {
		return mode & syscall.S_ISUID
	}
	return mode & (syscall.S_ISUID | syscall.S_ISGID)
}

// IsChangeableXattr reports whether a sandbox may set an extended attribute. The others can grant rights.
func IsChangeableXattr(name string) bool {
	return strings.HasPrefix(name, "user.") || strings.HasPrefix(name, "system.posix_acl_")
}
