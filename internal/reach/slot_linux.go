package reach

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// claimSlot locks the first of the root's sets of layers that no other run is using, since two
// overlays must not share an upper folder. The kernel drops the lock however the server ends.
func (p *planner) claimSlot() error {
	sum := sha256.Sum256([]byte(p.Root))
	dir := filepath.Join(resolve(p.State), "layers", fmt.Sprintf("%.40s-%x", filepath.Base(p.Root), sum[:12]))
	for n := 0; ; n++ {
		slot, err := lockFolder(filepath.Join(dir, strconv.Itoa(n)))
		if err == nil {
			p.slot = slot
			return nil
		} else if !errors.Is(err, unix.EWOULDBLOCK) {
			return fmt.Errorf("cannot keep the sandbox's layers: %w; set XDG_STATE_HOME to a folder of your own that has room", err)
		}
	}
}

func lockFolder(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

func (p *planner) layer(name string) string { return filepath.Join(p.slot.Name(), name) }
