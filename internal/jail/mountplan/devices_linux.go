package mountplan

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/policy"
)

// companionDevices are the nodes without which a GPU's own cannot be used.
var companionDevices = map[string][]string{
	"/dev/nvidia[0-9]*": {"/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia-uvm-tools"},
	"/dev/kfd":          {"/dev/dri/renderD*"},
}

// The device numbers of /dev/mem, /dev/kmem and /dev/port, from the kernel's Documentation/admin-guide/devices.txt.
const memoryMajor = 1

var memoryMinors = map[uint32]bool{1: true, 2: true, 4: true}

// addDevice adds a device node, or every node in a directory.
func (p *planner) addDevice(h policy.HostPath) error {
	if err := checkExists(h.Path); err != nil {
		if h.Source != "" {
			return nil // one settings file may serve several machines, and not all of them have this device
		}
		return err
	}
	isBeneathDev := h.Path != "/dev" && hostpath.Within(h.Path, "/dev")
	if !isBeneathDev || hostpath.WithinAny(h.Path, []string{"/dev/pts", "/dev/shm", "/dev/ptmx", "/dev/fd"}) {
		return errors.New("name a node in /dev, such as /dev/kvm, or a folder of them, such as /dev/dri")
	}
	return filepath.WalkDir(h.Path, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return p.addNode(path)
	})
}

func (p *planner) addNode(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	number := info.Sys().(*syscall.Stat_t).Rdev
	isDisk := info.Mode()&fs.ModeCharDevice == 0
	isMemory := unix.Major(number) == memoryMajor && memoryMinors[unix.Minor(number)]
	switch {
	case info.Mode()&fs.ModeDevice == 0:
		return errors.New("it is no device; show a file with --readable or --writable")
	case isDisk || isMemory:
		return errors.New("a disk, or the machine's memory, would show every file past the policy; mount it, and use --readable or --writable")
	}
	p.Devices = append(p.Devices, path)
	for pattern, companions := range companionDevices {
		if !matchesAny(path, []string{pattern}) {
			continue
		}
		for _, companion := range companions {
			found, _ := filepath.Glob(companion) // the patterns are well formed
			p.Devices = append(p.Devices, found...)
		}
	}
	return nil
}
