//go:build !linux

package session

import (
	"errors"
)

var errNeedsLinux = errors.New("a sandbox can only be mounted on Linux; use a Linux virtual machine or container")

// InitMain has nothing to do where no sandbox can run.
func InitMain() {}

// Run needs Linux.
func Run(RunOptions, []string) (int, error) { return 0, errNeedsLinux }

// Mount needs Linux.
func Mount(MountOptions) error { return errNeedsLinux }

// Unmount needs Linux.
func Unmount(string) error { return errNeedsLinux }
