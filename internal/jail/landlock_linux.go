package jail

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// scopesABI is the version of Landlock in Linux 6.12.
const scopesABI = 6

// HasLandlockScopes reports whether a command can be kept from the host's abstract sockets.
func HasLandlockScopes() bool {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return errno == 0 && abi >= scopesABI
}

// enterLandlockScopes lets the calling thread signal, and connect to the abstract sockets of, only its own descendants.
// The ruleset has no filesystem rights: any would forbid every mount, and with it the sandboxes that
// agents make for their own tools.
func enterLandlockScopes() error {
	attr := unix.LandlockRulesetAttr{Scoped: unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return os.NewSyscallError("landlock_create_ruleset", errno)
	}
	defer closeAll(int(ruleset))
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return os.NewSyscallError("landlock_restrict_self", errno)
	}
	return nil
}
