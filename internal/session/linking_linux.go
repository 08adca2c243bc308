package session

import (
	"slices"

	"golang.org/x/sys/unix"
)

// dynamicWarning is for a plain 'go install', which links the net package to the C library where there is a C compiler.
const dynamicWarning = "this build needs the host's C library, so .sandboxfs/bin/sandboxfs will not start in a container that lacks it; build with CGO_ENABLED=0"

// isDynamic reports whether the kernel started this program through a loader.
func isDynamic() bool {
	const loaderAddress = 7 // AT_BASE
	vector, _ := unix.Auxv()
	return slices.ContainsFunc(vector, func(entry [2]uintptr) bool { return entry[0] == loaderAddress && entry[1] != 0 })
}
