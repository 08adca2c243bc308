package session

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/session/mounts"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/tree"
)

// mountpoint is a folder that this process is to mount on, or a device that a helper has mounted.
type mountpoint struct {
	path      string
	inherited bool
	device    int
	// claim is the folder, locked until the mount is made so that two cannot race for it.
	claim *os.File
	own   mounts.Mount
	// unmounter is nil until the mount is made, and for an inherited device.
	unmounter *mounts.Unmounter
}

func claimMountpoint(options MountOptions) (p *mountpoint, err error) {
	given := options.Mountpoint
	p = &mountpoint{path: given}
	if p.device, p.inherited, err = mounts.Inherited(given); p.inherited {
		return p, err
	}
	if owner := options.Owner; owner != nil && int(owner.UID) != os.Geteuid() && !options.AllowOther {
		return nil, fmt.Errorf("user %d could not enter the mount; add --allow-other", owner.UID)
	}
	if m, taken, _ := mounts.Sandbox(given); taken && mounts.Stale(m.Point) {
		if err := mounts.Detach(m.Point, true); err != nil {
			return nil, fmt.Errorf("cannot clear the dead mount on %s: %w", quote.Single(given), err)
		}
		options.Warn("cleared a mount on " + quote.Single(m.Point) + " whose server had died")
	}
	errTaken := fmt.Errorf("a sandbox is already mounted on %s; run 'sandboxfs unmount' on it first, or choose another folder", quote.Single(given))
	if _, taken, _ := mounts.Sandbox(given); taken {
		return nil, errTaken
	}
	if options.Mkdir {
		if err := os.MkdirAll(given, 0o755); err != nil {
			return nil, fmt.Errorf("cannot make the mountpoint: %w; choose a folder of your own", err)
		}
	}
	if p.path, err = tree.Resolve("mountpoint", given); err != nil {
		return nil, err
	}
	if p.claim, err = os.Open(p.path); err != nil {
		return nil, fmt.Errorf("cannot use the mountpoint: %w; choose a folder of your own", err)
	}
	racing := syscall.Flock(int(p.claim.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == syscall.EWOULDBLOCK
	if _, taken, _ := mounts.Sandbox(p.path); taken || racing {
		p.unclaim()
		return nil, errTaken
	}
	return p, nil
}

func (p *mountpoint) unclaim() { _ = p.claim.Close() }

// attach gives the device to serve.
func (p *mountpoint) attach(allowOther bool) (device int, err error) {
	if p.inherited {
		return p.device, nil
	}
	defer p.unclaim()
	device, p.unmounter, err = mounts.Attach(p.path, allowOther)
	if err != nil {
		return -1, err
	}
	if p.own, _, err = mounts.Sandbox(p.path); err != nil {
		return -1, errors.Join(err, syscall.Close(device), p.unmounter.Unmount())
	}
	return device, nil
}

// fetchRootAttributes makes the kernel ask who owns the root of the mount, which must be served by now.
// Until it has asked, it assumes uid 0. In a user namespace that does not map uid 0, it then
// refuses access(W_OK), chmod and O_TMPFILE on that directory without consulting the server.
func (p *mountpoint) fetchRootAttributes() {
	if p.inherited {
		return // the path names the device, not the mount
	}
	_, _ = os.Stat(p.path) // on failure, the first lookup in the mount fetches them
}

// detach unmounts, unless that was done lazily and what is there now is another session's.
func (p *mountpoint) detach() error {
	if p.inherited {
		return nil
	}
	if now, _, err := mounts.Sandbox(p.path); err != nil || now.Device != p.own.Device {
		return err
	}
	return p.unmounter.Unmount()
}

// checkPlaces refuses a layout in which the server would use its own mount, or the sandbox would see the log.
func (s *session) checkPlaces(point string, rotation audit.Rotation) error {
	stateDir, err := sessionstore.Dir()
	if err != nil {
		return err
	}
	logDir := filepath.Dir(s.options.Log)
	named := filepath.IsAbs(logDir)
	switch {
	case point != s.Root && contains(s.Root, point):
		return fmt.Errorf("the mountpoint %s lies inside the root %s; choose a folder outside it", quote.Single(point), quote.Single(s.Root))
	case contains(point, absolute(stateDir)):
		return fmt.Errorf("the mount would cover the state directory %s; set XDG_STATE_HOME to a folder outside it", quote.Single(stateDir))
	case named && contains(point, absolute(logDir)):
		return fmt.Errorf("the mount would cover the log %s; give --log a file outside it", quote.Single(s.options.Log))
	case named && rotation.MaxSize > 0 && contains(s.Root, absolute(logDir)):
		return errors.New("the sandbox would see the logs that are set aside in the root; give --log a file outside it")
	}
	return nil
}

// Unmount ends the session that is mounted at mountpoint.
func Unmount(mountpoint string) error {
	m, found, err := mounts.Sandbox(mountpoint)
	if err != nil {
		return err
	} else if !found {
		return fmt.Errorf("no sandbox is mounted on %s; 'findmnt -t fuse.sandboxfs' lists those that are", quote.Single(mountpoint))
	}
	err = mounts.Detach(m.Point, false)
	if errors.Is(err, mounts.ErrBusy) && mounts.Stale(m.Point) {
		err = mounts.Detach(m.Point, true) // its users have nothing left to lose
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, mounts.ErrBusy):
		return fmt.Errorf("cannot unmount %s: %w by %s; end that, and try again", quote.Single(mountpoint), err, holdersOf(m.Point))
	}
	return fmt.Errorf("cannot unmount %s: %w", quote.Single(mountpoint), err)
}

func holdersOf(point string) string {
	const most = 8
	switch holders := mounts.Holders(point); {
	case len(holders) == 0:
		return "a program that you cannot see, or a mount beneath it"
	case len(holders) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(holders[:most], ", "), len(holders)-most)
	default:
		return strings.Join(holders, ", ")
	}
}
