package doctor

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strconv"
	"unsafe"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/mounts"
)

const backingOpen = 0x4010e501 // FUSE_DEV_IOC_BACKING_OPEN

func passthrough() Finding {
	if os.Geteuid() != 0 {
		return ok("it is not needed; large files go through the server")
	}
	if err := tryPassthrough(); err != nil {
		return lacking(Limited, fmt.Sprintf("large files go through the server, which is slower (%v)", err),
			"use Linux 6.9 or later, built with CONFIG_FUSE_PASSTHROUGH, outside any user namespace")
	}
	return ok("the kernel reads and writes large files by itself")
}

// tryPassthrough offers the kernel a backing file, on a filesystem that is never mounted anywhere.
func tryPassthrough() error {
	device, err := mounts.OpenDevice()
	if err != nil {
		return errors.New("it needs /dev/fuse")
	}
	defer unix.Close(device) //nolint:errcheck // only tried
	context, err := unix.Fsopen("fuse", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return os.NewSyscallError("fsopen", err)
	}
	defer unix.Close(context) //nolint:errcheck // only tried
	for key, value := range map[string]string{"fd": strconv.Itoa(device), "rootmode": "40000", "user_id": "0", "group_id": "0"} {
		if err := unix.FsconfigSetString(context, key, value); err != nil {
			return os.NewSyscallError("fsconfig", err)
		}
	}
	if err := unix.FsconfigCreate(context); err != nil {
		return os.NewSyscallError("fsconfig", err)
	}
	if err := agreeOnPassthrough(device); err != nil {
		return err
	}
	return offerBackingFile(device)
}

// agreeOnPassthrough replies to FUSE_INIT, which the kernel queued when it created the filesystem, and turns passthrough on.
func agreeOnPassthrough(device int) error {
	const inSecondWord = uint32(fuse.CAP_PASSTHROUGH >> 32)
	buf := make([]byte, 64<<10)
	if _, err := unix.Read(device, buf); err != nil {
		return os.NewSyscallError("read", err)
	}
	var request fuse.InitIn
	if _, err := binary.Decode(buf, binary.NativeEndian, &request); err != nil {
		return err
	}
	if request.Flags2&inSecondWord == 0 {
		return errors.New("the kernel does not offer passthrough")
	}
	var reply struct {
		Header fuse.OutHeader
		Init   fuse.InitOut
	}
	reply.Header = fuse.OutHeader{Length: uint32(binary.Size(reply)), Unique: request.Unique}
	reply.Init = fuse.InitOut{Major: request.Major, Minor: request.Minor, Flags: fuse.CAP_INIT_EXT, Flags2: inSecondWord, MaxStackDepth: 1}
	size, err := binary.Encode(buf, binary.NativeEndian, reply)
	if err == nil {
		_, err = unix.Write(device, buf[:size])
	}
	return err
}

func offerBackingFile(device int) error {
	file, err := unix.MemfdCreate("backing", unix.MFD_CLOEXEC)
	if err != nil {
		return os.NewSyscallError("memfd_create", err)
	}
	defer unix.Close(file) //nolint:errcheck // only tried
	backing := &fuse.BackingMap{Fd: int32(file)}
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(device), backingOpen, uintptr(unsafe.Pointer(backing)))
	if errno != 0 {
		return fmt.Errorf("the kernel refuses a backing file: %w", errno)
	}
	return nil
}
