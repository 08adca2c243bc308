package jail

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// From linux/securebits.h. Each bit's lock is the next bit up.
const (
	secureNoRoot         = 1 << 0
	secureNoAmbientRaise = 1 << 6
)

// restrictThread leaves the calling thread, and all that it forks, with the command's rights.
func restrictThread(g group) error {
	if err := dropCapabilities(); err != nil {
		return err
	}
	if err := setNoNewPrivileges(); err != nil {
		return err
	}
	scoped := HasLandlockScopes()
	if scoped {
		if err := enterLandlockScopes(); err != nil {
			return err
		}
	}
	// Without Landlock's signal scope, kill(0) in a shared group would reach processes outside the jail.
	guardGroup := g == sharedGroup && !scoped
	return installFilter(syscallFilter(filterOptions{guardGroup: guardGroup, guardOutput: hasOutputFile()}))
}

// setNoNewPrivileges stops the calling thread, and all that it starts, from gaining rights through a setuid program or a file capability.
func setNoNewPrivileges() error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("no_new_privs: %w", err)
	}
	return nil
}

func dropCapabilities() error {
	const bits = secureNoRoot | secureNoAmbientRaise
	if err := unix.Prctl(unix.PR_SET_SECUREBITS, bits|bits<<1, 0, 0, 0); err != nil {
		return fmt.Errorf("securebits, which need CAP_SETPCAP: %w", err)
	}
	if err := emptyBoundingSet(); err != nil {
		return fmt.Errorf("bounding set: %w", err)
	}
	// The ambient set empties with the permitted one.
	var none [2]unix.CapUserData
	return os.NewSyscallError("capset", unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]))
}

// emptyBoundingSet drops capabilities in order until the kernel returns EINVAL, as it may know more of them than this program does.
func emptyBoundingSet() error {
	for capability := uintptr(0); ; capability++ {
		err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0)
		if errors.Is(err, unix.EINVAL) && capability > 0 {
			return nil
		}
		if err != nil {
			return err
		}
	}
}
