package session

import "github.com/sandboxfs/sandboxfs/internal/sessionstore"

// signLog waits until the mount is about to be served, so that a session that cannot start makes no key.
func (s *session) signLog() error {
	dir, err := sessionstore.Path()
	if err != nil {
		return err
	}
	key, err := sessionstore.SigningKey(dir)
	if err == nil {
		s.log.SignWith(key)
	}
	return err
}
