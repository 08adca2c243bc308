package gate

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// reservedDescriptors are kept for history, the log and requests under way, however many files the sandbox opens.
const reservedDescriptors = 128

// descriptorLimit is the number from which a descriptor belongs to the reserve.
func descriptorLimit() int {
	limit := unix.Rlimit{Cur: 1 << 20}
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // it cannot fail for this resource
	all := int(min(limit.Cur, 1<<30))
	return all - min(reservedDescriptors, all/4)
}

// checkDescriptors comes before opening anything that stays open. The kernel hands out
// the lowest free number, so those at the top stay free as long as this refuses.
func (g *Gate) checkDescriptors() error {
	if next, err := g.tree.NextDescriptor(); err != nil || next >= g.descriptorLimit {
		return syscall.EMFILE
	}
	return nil
}
