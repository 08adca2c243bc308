package session

import (
	"path/filepath"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/session/config"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/prune"
)

// startPruning fills the state directory's reserve of disk space, and prunes that directory in the background.
func (s *session) startPruning() error {
	stateDir, err := sessionstore.Path()
	if err != nil {
		return err
	}
	userConfig, err := config.Load()
	if err != nil {
		return err
	}
	settings, err := prune.ReadSettings(userConfig.Prune)
	if err != nil {
		return err
	}
	sessionstore.FillReserve(stateDir)
	s.stopPruning = prune.InBackground(stateDir, settings)
	return nil
}

// withReserve returns a function that runs a write, and draws on stateDir's reserve of disk space if the disk is full.
func withReserve(stateDir string) func(write func() error) error {
	return func(write func() error) error { return sessionstore.WithRoom(stateDir, write) }
}

// isOnSameDevice reports whether the log is a file on stateDir's filesystem. The reserve cannot help a log that is elsewhere.
func isOnSameDevice(logPath, stateDir string) bool {
	return filepath.IsAbs(logPath) && deviceOf(filepath.Dir(logPath)) == deviceOf(stateDir)
}

// deviceOf returns 0 if path cannot be reached.
func deviceOf(path string) uint64 {
	var stat syscall.Stat_t
	if err := syscall.Stat(path, &stat); err != nil {
		return 0
	}
	return stat.Dev
}
