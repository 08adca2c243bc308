// Package state keeps track of sessions, in a folder that only their user can enter:
//
//	sessions/ID/session.json   what was mounted, where and when
//	sessions/ID/log.jsonl      the log, unless the session named another file
//	sessions/ID/lock           locked for as long as the session runs
package state

import (
	"fmt"
	"os"
	"path/filepath"
)

const private = 0o700

// Dir returns the state directory, $XDG_STATE_HOME/sandboxfs, having made sure that it exists with mode 0700.
func Dir() (string, error) {
	base := os.Getenv("XDG_STATE_HOME")
	// The XDG specification has a relative value ignored. Here it could also point into the root.
	if !filepath.IsAbs(base) {
		home, err := os.UserHomeDir()
		if err != nil || !filepath.IsAbs(home) {
			return "", fmt.Errorf("nowhere to keep sessions, as HOME is %q; set HOME or XDG_STATE_HOME to an absolute path", home)
		}
		base = filepath.Join(home, ".local", "state")
	}
	dir := filepath.Join(base, "sandboxfs")
	if err := makePrivate(dir); err != nil {
		return "", unusable(err)
	}
	return dir, nil
}

func makePrivate(dir string) error {
	if err := os.MkdirAll(dir, private); err != nil {
		return err
	}
	info, err := os.Stat(dir)
	if err != nil || info.Mode().Perm() == private {
		return err
	}
	return os.Chmod(dir, private)
}

func unusable(err error) error {
	return fmt.Errorf("cannot use the state directory: %w; set XDG_STATE_HOME to a folder of your own that has room", err)
}

func sessionsDir(dir string) string { return filepath.Join(dir, "sessions") }

func sessionDir(dir, id string) string { return filepath.Join(sessionsDir(dir), id) }
