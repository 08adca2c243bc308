package session

import (
	"context"
	"errors"
	"fmt"

	"github.com/sandboxfs/sandboxfs/internal/mounts"
	"github.com/sandboxfs/sandboxfs/internal/quote"
	"github.com/sandboxfs/sandboxfs/internal/state"
	"github.com/sandboxfs/sandboxfs/internal/tree"
)

// Mount serves the sandbox at mountpoint until that is unmounted, or ctx is
// done. It calls ready once the mount answers.
func Mount(ctx context.Context, options Options, mountpoint string, ready func(state.Session)) error {
	s, err := prepare(options)
	if err != nil {
		return err
	}
	defer s.end()
	if mountpoint, err = s.checkMountpoint(mountpoint); err != nil {
		return err
	}
	if err := s.begin(mountpoint); err != nil {
		return err
	}
	device, err := mounts.Attach(mountpoint)
	if err != nil {
		return err
	}
	own, _, err := mounts.Sandbox(mountpoint)
	if err = errors.Join(err, s.serve(device, nil)); err != nil {
		_ = mounts.Detach(mountpoint, true)
		return err
	}
	ready(s.live.Session)
	select {
	case <-s.server.Done():
		return nil
	case <-ctx.Done():
	}
	// It may have been unmounted lazily, and what is there now is another session's.
	if now, _, err := mounts.Sandbox(mountpoint); err != nil || now.Device != own.Device {
		return err
	}
	return mounts.Detach(mountpoint, true)
}

func (s *session) checkMountpoint(given string) (string, error) {
	if _, taken, _ := mounts.Sandbox(given); taken {
		return "", fmt.Errorf("a sandbox is already mounted on %s; run 'sandboxfs unmount' on it first, or choose another folder", quote.Single(given))
	}
	mountpoint, err := tree.Resolve("mountpoint", given)
	if err == nil && mountpoint != s.Root && contains(s.Root, mountpoint) {
		err = fmt.Errorf("the mountpoint %s lies inside the root %s; choose a folder outside it", quote.Single(given), quote.Single(s.Root))
	}
	return mountpoint, err
}

// Unmount ends the session that is mounted at mountpoint.
func Unmount(mountpoint string) error {
	m, found, err := mounts.Sandbox(mountpoint)
	if err != nil {
		return err
	} else if !found {
		return fmt.Errorf("no sandbox is mounted on %s; 'findmnt -t fuse.sandboxfs' lists those that are", quote.Single(mountpoint))
	}
	switch err := mounts.Detach(m.Point, false); err {
	case nil:
		return nil
	case mounts.ErrBusy:
		return fmt.Errorf("cannot unmount %s: %w; end the programs that use it, and try again", quote.Single(mountpoint), err)
	default:
		return fmt.Errorf("cannot unmount %s: %w", quote.Single(mountpoint), err)
	}
}
