package model

import (
	"errors"
	"fmt"
	"runtime/debug"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/tests/model/reference"
)

func drawMmap(w *world, d dice, h *reference.Handle) *call {
	size, class, flags, data := int(w.size(h)), "mmap to write", unix.MAP_SHARED, drawData(d)
	if d.oneIn(3) {
		class, flags, data = "mmap to read", unix.MAP_PRIVATE, nil
	}
	c := newCall(class, func(on side) (string, error) {
		w.lookAgain(on, h)
		return mapped(w.files[h][on], size, flags, data)
	})
	c.text, c.looks, c.reveals = string(data), data == nil, h.Inode
	switch {
	case !h.Read || data != nil && !h.Write:
		c.class, c.want = "mmap without access", reference.Refused // by the kernel, with the same errno
	case data != nil:
		// The kernel does not ask the server about a mapping: it can only be told that a handle has none.
		c.want, c.refusals = h.OpenedUnder.Overwrite(h), []error{unix.ENODEV}
		c.wantLogged = w.audit.overwrite(h)
	}
	return c
}

// mapped gives a file's content, and then stores data at its start.
func mapped(fd, size, flags int, data []byte) (content string, err error) {
	memory, err := unix.Mmap(fd, 0, size, unix.PROT_READ|unix.PROT_WRITE, flags)
	if err != nil {
		return "", err
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("%v", fault)
		}
		if unmapped := unix.Munmap(memory); unmapped != nil {
			err = errors.Join(err, unmapped)
		}
	}()
	content = string(memory)
	copy(memory, data)
	return content, unix.Msync(memory, unix.MS_SYNC)
}
