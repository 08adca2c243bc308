package session

import (
	"errors"

	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/history/generated"
	"github.com/sandboxfs/sandboxfs/internal/history/timeline"
	"github.com/sandboxfs/sandboxfs/internal/session/config"
	"github.com/sandboxfs/sandboxfs/policy"
)

// historySettings merges the user's history settings with p's. It fails if they require history and the session has it off.
func (s *session) historySettings(stack policy.Stack) (history.Settings, error) {
	userConfig, err := config.Load()
	if err != nil {
		return history.Settings{}, err
	}
	settings, err := history.ReadSettings(userConfig.History, stack.History())
	if err != nil {
		return history.Settings{}, err
	}
	if settings.WhenLost == history.Refuse && !s.options.History {
		return history.Settings{}, errors.New("history is required by the policy or your settings; leave out --history=off, or take required: true away")
	}
	return settings, nil
}

// openHistory adds the timeline to the enforcer's options, and a history recorder unless history is off.
func (s *session) openHistory(stateDir string) error {
	s.enforceOptions.Timeline = timeline.NewWriter(s.dir, withReserve(stateDir))
	settings, err := s.historySettings(s.Policies)
	if err != nil {
		return err
	}
	s.enforceOptions.Generated = generated.New(s.Tree, s.Root, s.live.Started)
	if !s.options.History {
		return nil
	}
	s.enforceOptions.History = history.NewRecorder(s.Tree, history.Session{
		StateDir:  stateDir,
		ID:        s.live.ID,
		Root:      s.Root,
		Begun:     func() { _ = s.live.BeginHistory() }, // s.live.End tries again, and reports a failure
		Generated: s.enforceOptions.Generated,
	}, settings)
	return nil
}
