package session

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/mounts"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/tree"
)

// mountpoint is a directory that this process is to mount on, or a FUSE device that a privileged helper has already mounted.
type mountpoint struct {
	path string
	// isInherited says that a helper has made the mount, and that device is its file descriptor.
	isInherited bool
	device      int
	// lock is the directory, which is flocked until the mount is made so that two servers cannot race for it.
	lock *os.File
	// mount is the mount table's entry for this process's mount.
	mount mounts.Mount
	// unmounter is nil until the mount is made, and for an inherited device.
	unmounter *mounts.Unmounter
}

// lockMountpoint checks that no live sandbox is mounted on options.Mountpoint, and locks the directory until attach or unlock.
func lockMountpoint(options MountOptions) (*mountpoint, error) {
	given := options.Mountpoint
	if device, isInherited, err := mounts.Inherited(given); isInherited {
		return &mountpoint{path: given, isInherited: true, device: device}, err
	}
	if owner := options.Owner; owner != nil && int(owner.UID) != os.Geteuid() && !options.AllowOther {
		return nil, fmt.Errorf("user %d could not enter the mount; add --allow-other", owner.UID)
	}
	if m, found, _ := mounts.Sandbox(given); found && mounts.Stale(m.Point) {
		if err := mounts.Detach(m.Point, lazily); err != nil {
			return nil, fmt.Errorf("cannot clear the dead mount on %s: %w", quote.Single(given), err)
		}
		options.Warn("cleared a mount on " + quote.Single(m.Point) + " whose server had died")
	}
	errInUse := fmt.Errorf("a sandbox is already mounted on %s; run 'sandboxfs unmount' on it first, or choose another folder", quote.Single(given))
	if hasSandboxMount(given) {
		return nil, errInUse
	}
	if options.Mkdir {
		if err := os.MkdirAll(given, 0o755); err != nil {
			return nil, fmt.Errorf("cannot make the mountpoint: %w; choose a folder of your own", err)
		}
	}
	path, err := tree.Resolve("mountpoint", given)
	if err != nil {
		return nil, err
	}
	dir, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot use the mountpoint: %w; choose a folder of your own", err)
	}
	p := &mountpoint{path: path, lock: dir}
	err = syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	// Another server may be about to mount, or may have done so since the check above.
	if err == syscall.EWOULDBLOCK || hasSandboxMount(path) {
		p.unlock()
		return nil, errInUse
	}
	return p, nil
}

func hasSandboxMount(path string) bool {
	_, found, _ := mounts.Sandbox(path)
	return found
}

// unlock may be called more than once, and for an inherited device.
func (p *mountpoint) unlock() { _ = p.lock.Close() }

// attach makes the mount, unless it is inherited, and returns the FUSE device to serve.
func (p *mountpoint) attach(allowOther bool) (device int, err error) {
	if p.isInherited {
		return p.device, nil
	}
	defer p.unlock()
	device, p.unmounter, err = mounts.Attach(p.path, allowOther)
	if err != nil {
		return -1, err
	}
	p.mount, _, err = mounts.Sandbox(p.path)
	if err != nil {
		return -1, errors.Join(err, syscall.Close(device), p.unmounter.Unmount())
	}
	return device, nil
}

// fetchRootAttributes makes the kernel ask who owns the root of the mount, which must be served by now.
// Until it has asked, it assumes uid 0. In a user namespace that does not map uid 0, it then
// refuses access(W_OK), chmod and O_TMPFILE on that directory without consulting the server.
func (p *mountpoint) fetchRootAttributes() {
	if p.isInherited {
		return // the path names the device, not the mount
	}
	_, _ = os.Stat(p.path) // on failure, the first lookup in the mount fetches them
}

// unmount removes this process's mount. If someone has already unmounted it lazily, a mount at the same path is another session's, and stays.
func (p *mountpoint) unmount() error {
	if p.isInherited {
		return nil
	}
	current, _, err := mounts.Sandbox(p.path)
	if err != nil {
		return err
	}
	if current.Device != p.mount.Device {
		return nil
	}
	return p.unmounter.Unmount()
}

// checkLayout refuses a layout in which the server would use its own mount, or the sandbox would see the log.
func (s *session) checkLayout(point string, rotation audit.Rotation) error {
	stateDir, err := sessionstore.Dir()
	if err != nil {
		return err
	}
	logDir := filepath.Dir(s.options.Log)
	isLogGiven := filepath.IsAbs(logDir)
	switch {
	case point != s.Root && contains(s.Root, point):
		return fmt.Errorf("the mountpoint %s lies inside the root %s; choose a folder outside it", quote.Single(point), quote.Single(s.Root))
	case contains(point, hostpath.Canonical(stateDir)):
		return fmt.Errorf("the mount would cover the state directory %s; set XDG_STATE_HOME to a folder outside it", quote.Single(stateDir))
	case isLogGiven && contains(point, hostpath.Canonical(logDir)):
		return fmt.Errorf("the mount would cover the log %s; give --log a file outside it", quote.Single(s.options.Log))
	case isLogGiven && rotation.MaxSize > 0 && contains(s.Root, hostpath.Canonical(logDir)):
		return errors.New("the sandbox would see the logs that are set aside in the root; give --log a file outside it")
	}
	return nil
}
