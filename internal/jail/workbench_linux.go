package jail

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// benchPath exists wherever a jail can be made, and no grant lies beneath it.
const benchPath = "/proc/sys"

// workbench is a tmpfs for the parts of other mounts, which keep it alive once it is cleared away.
// It must be attached, since overlayfs takes no detached layer before Linux 6.15.
type workbench struct{ mounted bool }

func (w *workbench) folder() (string, error) {
	if !w.mounted {
		if err := mountTmpfs(benchPath, "700"); err != nil {
			return "", err
		}
		w.mounted = true
	}
	return os.MkdirTemp(benchPath, "")
}

func (w *workbench) fixed(g Grant) (int, error) {
	dir, err := w.folder()
	if err != nil {
		return 0, err
	}
	path := filepath.Join(dir, "file")
	if err := os.WriteFile(path, []byte(g.Content), 0o600); err != nil {
		return 0, err
	}
	return cloneTree(path, Readable)
}

func (w *workbench) clear() error {
	if !w.mounted {
		return nil
	}
	return pathError("unmount", benchPath, unix.Unmount(benchPath, unix.MNT_DETACH))
}
