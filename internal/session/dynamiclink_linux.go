package session

import (
	"slices"

	"golang.org/x/sys/unix"
)

// dynamicLinkWarning is for a build by plain 'go install', which links the net package to the C library if a C compiler is installed.
const dynamicLinkWarning = "this build needs the host's C library, so .sandboxfs/bin/sandboxfs will not start in a container that lacks it; " +
	"build with CGO_ENABLED=0"

// isDynamicallyLinked reports whether the kernel started this program through a dynamic loader.
func isDynamicallyLinked() bool {
	const loaderAddress = 7 // AT_BASE
	vector, _ := unix.Auxv()
	return slices.ContainsFunc(vector, func(entry [2]uintptr) bool { return entry[0] == loaderAddress && entry[1] != 0 })
}
