package jail

import (
	"os"
	"path/filepath"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
)

// ScratchFolders returns the directories that start empty, writable and in memory in every sandbox.
func ScratchFolders() []string { return []string{"/dev/shm", "/run", "/tmp", "/var/tmp"} }

// mountScratch mounts a tmpfs on each scratch directory, and records those and "/" as the first attached mounts.
func (v *view) mountScratch() error {
	if err := v.recordMount("/", skeleton); err != nil {
		return err
	}
	for _, dir := range ScratchFolders() {
		mode := "1777"
		if dir == "/run" {
			mode = "755"
		}
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		if err := mountTmpfs(dir, mode); err != nil {
			return err
		}
		if err := v.recordMount(dir, sandboxFiles); err != nil {
			return err
		}
	}
	if err := os.Symlink("/run", "/var/run"); err != nil {
		return err
	}
	return v.makeNamedFolders()
}

// makeNamedFolders makes the scratch folders that programs expect because the environment names them.
func (v *view) makeNamedFolders() error {
	for _, name := range []string{"TMPDIR", "XDG_RUNTIME_DIR"} {
		dir, _ := lookupEnv(v.Env, name)
		if !hostpath.WithinAny(filepath.Clean(dir), ScratchFolders()) {
			continue
		}
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	return nil
}
