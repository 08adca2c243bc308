package jail

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// view holds the state with which init builds the command's directory tree.
type view struct {
	Config
	fuse       []int    // the filesystem contexts, the root's first
	covered    []string // host paths to hide, each folder before its contents
	detached   []detachedMount
	memoryOnly []string // layered folders whose changes are only in memory, quoted
	devices    []device
	resolver   []byte // resolv.conf, if it lies outside /etc
	streams    *stdio
	attached   []attachedMount
}

// hostMountpoint is where the host's tree lies in the new one, until /proc is mounted.
const hostMountpoint = "/host"

// enterView builds the command's view of the machine, moves into it, and returns the command's
// standard descriptors.
func enterView(p plan, fuse []int) (*stdio, error) {
	defer closeAll(fuse...)
	unix.Umask(0)
	v := &view{Config: p.Config, fuse: fuse, streams: &stdio{0, 1, 2}}
	for _, step := range []func() error{
		v.findCovered,
		v.cloneDevices,
		v.readResolver,
		v.createDetachedMounts,
		makeHostReadOnly,
		v.streams.reopenFilesReadOnly,
		enterEmptyTree,
		v.mountDev,
		mountProc, // the kernel allows it only while the host's is in the namespace
		detachHost,
		v.streams.reopenNull,
		v.mountScratch,
		v.attachMounts,
		v.restoreResolver,
		v.makeSkeletonReadOnly,
	} {
		if err := step(); err != nil {
			return nil, fmt.Errorf("cannot build the sandbox: %w", err)
		}
	}
	if err := unix.Chdir(v.Dir); err != nil {
		return nil, fmt.Errorf("cannot enter %s in the sandbox (%w): start from a folder inside the root", quote.Single(v.Dir), err)
	}
	if len(v.memoryOnly) > 0 {
		warn("changes to " + strings.Join(v.memoryOnly, ", ") + " are kept in memory and lost at the end, " +
			"as the state directory cannot hold an overlay's layer; set XDG_STATE_HOME to a folder on a local disk")
	}
	return v.streams, nil
}

// makeHostReadOnly makes the host's tree read-only in this mount namespace, so that reopenFilesReadOnly reopens files on read-only mounts.
func makeHostReadOnly() error {
	return setAttributes("/", unix.AT_RECURSIVE, unix.MOUNT_ATTR_RDONLY|unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NODEV)
}

// enterEmptyTree makes a tmpfs the root directory. It is mounted on /dev first, which every host has.
func enterEmptyTree() error {
	const top = "/dev"
	if err := mountTmpfs(top, "755"); err != nil {
		return err
	}
	for _, dir := range []string{hostMountpoint, "/proc", "/dev"} {
		if err := os.Mkdir(top+dir, 0o755); err != nil {
			return err
		}
	}
	if err := unix.PivotRoot(top, top+hostMountpoint); err != nil {
		return fmt.Errorf("pivot_root, which needs a root filesystem that is no initramfs or chroot: %w", err)
	}
	return os.Chdir("/")
}

func detachHost() error {
	if err := unix.Unmount(hostMountpoint, unix.MNT_DETACH); err != nil {
		return pathError("unmount", hostMountpoint, err)
	}
	return os.Remove(hostMountpoint)
}
