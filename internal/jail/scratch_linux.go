package jail

import (
	"os"
	"path/filepath"
)

// ScratchFolders are empty, writable and in memory.
func ScratchFolders() []string { return []string{"/dev/shm", "/run", "/tmp", "/var/tmp"} }

// mountScratch starts the list of attached mounts with the root directory and the scratch folders.
func (v *view) mountScratch() error {
	if err := v.noteMount("/", skeleton); err != nil {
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
		if err := v.noteMount(dir, sandboxFiles); err != nil {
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
		if dir, _ := lookupEnv(v.Env, name); withinAny(filepath.Clean(dir), ScratchFolders()) {
			if err := os.MkdirAll(dir, 0o700); err != nil {
				return err
			}
		}
	}
	return nil
}
