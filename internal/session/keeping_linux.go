package session

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/history/generated"
	"github.com/sandboxfs/sandboxfs/internal/history/timeline"
	"github.com/sandboxfs/sandboxfs/internal/session/config"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/prune"
	"github.com/sandboxfs/sandboxfs/policy"
)

func (s *session) historySettings(p *policy.Policy) (history.Settings, error) {
	own, err := config.Load()
	if err != nil {
		return history.Settings{}, err
	}
	settings, err := history.ReadSettings(own.History, p)
	if err == nil && settings.WhenLost == history.Refuse && !s.options.History {
		err = errors.New("history is required by the policy or your settings; leave out --history=off, or take required: true away")
	}
	return settings, err
}

func (s *session) keepHistory(stateDir string) error {
	s.enforcing.Timeline = timeline.NewWriter(s.folder, withRoomIn(stateDir))
	settings, err := s.historySettings(s.Policy)
	if err != nil || !s.options.History {
		return err
	}
	s.enforcing.History = history.NewRecorder(s.tree, history.Session{
		StateDir:  stateDir,
		ID:        s.live.ID,
		Root:      s.Root,
		Begun:     func() { _ = s.live.BeginHistory() }, // End tries again, and reports
		Generated: generated.New(s.tree, s.Root, s.live.Started),
	}, settings)
	return nil
}

func withRoomIn(stateDir string) func(write func() error) error {
	return func(write func() error) error { return sessionstore.WithRoom(stateDir, write) }
}

// roomForLog gives nil for a log on another disk, which the reserve cannot help.
func roomForLog(stateDir, log string) func(write func() error) error {
	device := func(path string) uint64 {
		info, err := os.Stat(path)
		if err != nil {
			return 0
		}
		return info.Sys().(*syscall.Stat_t).Dev
	}
	if !filepath.IsAbs(log) || device(filepath.Dir(log)) != device(stateDir) {
		return nil
	}
	return withRoomIn(stateDir)
}

// startPruning keeps the state directory within its bounds, and its reserve full.
func (s *session) startPruning() error {
	stateDir, err := sessionstore.Path()
	if err != nil {
		return err
	}
	own, err := config.Load()
	if err != nil {
		return err
	}
	settings, err := prune.ReadSettings(own.Prune)
	if err != nil {
		return err
	}
	sessionstore.FillReserve(stateDir)
	s.stopPruning = prune.InBackground(stateDir, settings)
	return nil
}
