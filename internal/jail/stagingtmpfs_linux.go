package jail

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// stagingPath is where the staging tmpfs is mounted. It exists on every host that can run a jail, and no grant lies beneath it.
const stagingPath = "/proc/sys"

// stagingTmpfs is a tmpfs that holds Fixed files and overlay layers. The mounts that use them keep it alive after it is unmounted.
// It must be attached, since overlayfs takes no detached layer before Linux 6.15.
type stagingTmpfs struct{ mounted bool }

// folder creates a directory on the tmpfs, which it mounts on first use.
func (s *stagingTmpfs) folder() (string, error) {
	if !s.mounted {
		if err := mountTmpfs(stagingPath, "700"); err != nil {
			return "", err
		}
		s.mounted = true
	}
	return os.MkdirTemp(stagingPath, "")
}

// fixed returns a detached, read-only mount of a file that holds g.Content.
func (s *stagingTmpfs) fixed(g Grant) (int, error) {
	dir, err := s.folder()
	if err != nil {
		return 0, err
	}
	path := filepath.Join(dir, "file")
	if err := os.WriteFile(path, []byte(g.Content), 0o600); err != nil {
		return 0, err
	}
	return cloneTree(path, Readable)
}

func (s *stagingTmpfs) clear() error {
	if !s.mounted {
		return nil
	}
	return pathError("unmount", stagingPath, unix.Unmount(stagingPath, unix.MNT_DETACH))
}
