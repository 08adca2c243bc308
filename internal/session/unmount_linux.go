package session

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/mounts"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// These name the values of mounts.Detach's second argument.
const (
	lazily     = true
	unlessBusy = false
)

// Unmount ends the session that is mounted at mountpoint.
func Unmount(mountpoint string) error {
	m, found, err := mounts.Sandbox(mountpoint)
	if err != nil {
		return err
	}
	if !found {
		return fmt.Errorf("no sandbox is mounted on %s; 'findmnt -t fuse.sandboxfs' lists those that are", quote.Single(mountpoint))
	}
	err = mounts.Detach(m.Point, unlessBusy)
	if errors.Is(err, mounts.ErrBusy) && mounts.Stale(m.Point) {
		err = mounts.Detach(m.Point, lazily) // the server is dead, so the open files are useless already
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, mounts.ErrBusy):
		return fmt.Errorf("cannot unmount %s: %w by %s; end that, and try again", quote.Single(mountpoint), err, describeHolders(m.Point))
	}
	return fmt.Errorf("cannot unmount %s: %w", quote.Single(mountpoint), err)
}

// describeHolders names the processes that keep a mount busy.
func describeHolders(point string) string {
	const maxShown = 8
	holders := mounts.Holders(point)
	switch {
	case len(holders) == 0:
		return "a program that you cannot see, or a mount beneath it"
	case len(holders) > maxShown:
		return fmt.Sprintf("%s and %d more", strings.Join(holders[:maxShown], ", "), len(holders)-maxShown)
	}
	return strings.Join(holders, ", ")
}
