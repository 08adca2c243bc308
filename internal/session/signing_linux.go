package session

import "github.com/sandboxfs/sandboxfs/internal/state"

// signLog waits until the mount is about to be served, so that a session that cannot start makes no key.
func (s *session) signLog() error {
	dir, err := state.Path()
	if err != nil {
		return err
	}
	key, err := state.SigningKey(dir)
	if err == nil {
		s.log.SignWith(key)
	}
	return err
}
