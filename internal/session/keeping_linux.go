package session

import (
	"errors"

	"github.com/sandboxfs/sandboxfs/internal/config"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/state"
	"github.com/sandboxfs/sandboxfs/policy"
)

func (s *session) historySettings(p *policy.Policy) (history.Settings, error) {
	own, err := config.Load()
	if err != nil {
		return history.Settings{}, err
	}
	settings, err := history.ReadSettings(own.History, p)
	if err == nil && settings.Required && !s.options.History {
		err = errors.New("history is required by the policy or your settings; leave out --history=off, or take required: true away")
	}
	return settings, err
}

func (s *session) keepHistory(stateDir string) error {
	settings, err := s.historySettings(s.Policy)
	if err == nil && s.options.History {
		s.gating.History = history.NewKeeper(s.tree, historyOf(stateDir, s.live), settings)
	}
	return err
}

func historyOf(stateDir string, live *state.Live) history.Session {
	return history.Session{
		StateDir: stateDir, ID: live.ID, Root: string(live.Root),
		Begun: func() { _ = live.BeginHistory() }, // End tries again, and reports
	}
}
