// Package sessionstore keeps track of sessions, in a folder that only their user can enter:
//
//	sessions/ID/session.json   what was mounted, where and when
//	sessions/ID/log.jsonl      the log, unless the session named another file
//	sessions/ID/lock           locked for as long as the session runs
//	sessions/ID/confinement.json  what run showed of the machine, for why
//	sessions/ID/timeline.jsonl what package timeline keeps
//	reserve                    disk space that is given back when the disk is full
//	homes/, layers/            what package home keeps
//	sessions/ID/held.jsonl     the held changes that the session replaced, for undo
//	held/                      what package hold keeps
//	history/ID/                what package history keeps
//	signing.key, signing.pub   the key that signs the logs, and its public half
//	lock                       locked while those are written
package sessionstore

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const (
	privateMode = 0o700
	defaultBase = ".local/state"
)

// Path returns the state directory, $XDG_STATE_HOME/sandboxfs, which may not exist yet.
func Path() (string, error) { return xdgDir("XDG_STATE_HOME", defaultBase) }

// CompiledPath returns the folder for compiled guards, or "" if there is no state directory that can be written.
func CompiledPath() string {
	dir, err := Path()
	if err != nil || unix.Access(dir, unix.W_OK) != nil {
		return ""
	}
	return filepath.Join(dir, "compiled")
}

// ConfigPath returns the folder of the user's own settings, $XDG_CONFIG_HOME/sandboxfs.
func ConfigPath() (string, error) { return xdgDir("XDG_CONFIG_HOME", ".config") }

func xdgDir(variable, inHome string) (string, error) {
	base := os.Getenv(variable)
	// The XDG specification says to ignore a relative value. Here it could also point into the root.
	if !filepath.IsAbs(base) {
		home, err := os.UserHomeDir()
		if err != nil || !filepath.IsAbs(home) {
			return "", fmt.Errorf("nowhere to keep sessions, as HOME is %q; set HOME or %s to an absolute path", home, variable)
		}
		base = filepath.Join(home, inHome)
	}
	return filepath.Join(base, "sandboxfs"), nil
}

// Dir returns the state directory, having made sure that it exists with mode 0700.
func Dir() (string, error) {
	dir, err := Path()
	if err != nil {
		return "", err
	}
	if err := makePrivate(dir); err != nil {
		return "", stateDirError(err)
	}
	return dir, nil
}

func makePrivate(dir string) error {
	if err := os.MkdirAll(dir, privateMode); err != nil {
		return err
	}
	info, err := os.Stat(dir)
	if err != nil || info.Mode().Perm() == privateMode {
		return err
	}
	return os.Chmod(dir, privateMode)
}

func stateDirError(err error) error {
	return fmt.Errorf("cannot use the state directory: %w; set XDG_STATE_HOME to a folder of your own that has room", err)
}

// SessionsFolder is where the sessions' folders lie.
func SessionsFolder(dir string) string { return filepath.Join(dir, "sessions") }

func sessionDir(dir, id string) string { return filepath.Join(SessionsFolder(dir), id) }

// Folder is where a session's files are kept.
func Folder(dir, id string) string { return sessionDir(dir, id) }

// OwnLog is where a session's log lies, unless --log has placed it.
func OwnLog(dir, id string) string { return filepath.Join(sessionDir(dir, id), logFile) }
