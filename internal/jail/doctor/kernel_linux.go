package doctor

import (
	"fmt"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/jail"
)

func release() string {
	var name unix.Utsname
	_ = unix.Uname(&name) // fails only for a bad pointer
	return unix.ByteSliceToString(name.Release[:])
}

// kernel checks the kernel's version. An old one is only Limited if the trial sandbox worked (confines), since distributions backport features.
func kernel(release string, confines bool) Finding {
	var major, minor int
	_, _ = fmt.Sscanf(release, "%d.%d", &major, &minor) // a version that cannot be parsed counts as old
	if major > 5 || (major == 5 && minor >= 15) {
		return ok("Linux " + release)
	}
	status := Missing
	if confines {
		status = Limited
	}
	return lacking(status, "Linux "+release+" is older than any that is supported", "use Linux 5.15 or later")
}

func landlock() Finding {
	if jail.HasLandlockScopes() {
		return ok("the host's abstract sockets are closed to the command")
	}
	return lacking(Limited, "under --net host, the command can reach the host's abstract sockets, such as X11's",
		"use Linux 6.12 or later, with landlock in its lsm= list")
}

// fewWatches is the kernel's lowest default for max_user_watches, which an editor alone can use up.
const fewWatches = 8192

func watches() Finding {
	const (
		slower = ", so some folders will be cached for only a second"
		raise  = "run 'sudo sysctl fs.inotify.max_user_watches=524288'"
	)
	inotify, err := unix.InotifyInit1(unix.IN_CLOEXEC)
	if err != nil {
		return lacking(Limited, fmt.Sprintf("cannot use inotify (%v)%s", err, slower), "run 'sudo sysctl fs.inotify.max_user_instances=1024'")
	}
	defer unix.Close(inotify) //nolint:errcheck // only tried
	if _, err := unix.InotifyAddWatch(inotify, "/proc/self/exe", unix.IN_DELETE_SELF); err != nil {
		return lacking(Limited, fmt.Sprintf("cannot add a watch (%v)%s", err, slower), raise)
	}
	limit, err := strconv.Atoi(jail.Sysctl("fs/inotify/max_user_watches"))
	if err != nil {
		return ok("the host's edits can be watched")
	}
	if limit <= fewWatches {
		return lacking(Limited, fmt.Sprintf("you have only %d watches%s", limit, slower), raise)
	}
	return ok(fmt.Sprintf("the host's edits can be watched; you may have %d watches", limit))
}
