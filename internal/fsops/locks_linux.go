package fsops

import (
	"strings"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// NewLocker gives a further owner of byte-range locks on the handle's file.
func (h *handle) NewLocker(c vfs.Caller) (vfs.Locker, error) {
	path := h.Name().Path
	if strings.HasSuffix(path, vfs.SharedMemorySuffix) && h.Access().Edit {
		return h.newWALLocker(c, path)
	}
	if h.fs.checkDescriptors() != nil {
		return nil, syscall.ENOLCK
	}
	mayWrite := h.Access().Edit || h.fs.enforcer.Binding().AllowsFile(path, groups.Edit)
	return h.Backing().NewLocker(mayWrite)
}

func (h *handle) newWALLocker(c vfs.Caller, path string) (vfs.Locker, error) {
	locker, err := h.fs.walIndexes.join(h.ID(), h.Backing())
	if err != syscall.EAGAIN {
		return locker, err
	}
	const reason = "a program outside the sandbox has this SQLite database open in WAL mode, and using it from both sides would lose data"
	d := authz.HardDeny(path, groups.Edit, syscall.ENOLCK, reason)
	d.Alternative = "try again once that program has closed the database"
	return nil, h.fs.enforcer.Refuse(c, authz.Lock, d)
}
