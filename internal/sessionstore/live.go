package sessionstore

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// Live is the session that this process is serving. Keep it reachable until End: its lock goes with it.
type Live struct {
	Session
	folder string
	saving sync.Mutex
	lock   *os.File // nil once the session is over
}

// Begin registers s in the state directory dir as running, filling in V, and ID, Log, PID and Started if
// they are empty. Root and Mountpoint should be absolute and free of symlinks, as [Newest] compares them as text.
func Begin(dir string, s Session) (*Live, error) {
	if s.Started.IsZero() {
		s.Started = time.Now().UTC()
	}
	s.V, s.ID, s.PID = version, cmp.Or(s.ID, newID(s.Started)), cmp.Or(s.PID, os.Getpid())
	folder, err := claim(dir, s.ID)
	if err != nil {
		return nil, err
	}
	live := &Live{Session: s, folder: folder}
	if err := live.publish(); err != nil {
		live.Discard()
		return nil, unusable(err)
	}
	return live, nil
}

// claim makes the session's folder. Of two sessions that want one id, mkdir lets only one succeed.
func claim(dir, id string) (string, error) {
	if err := checkID(id); err != nil {
		return "", err
	}
	if err := cmp.Or(makePrivate(dir), makePrivate(SessionsFolder(dir))); err != nil {
		return "", unusable(err)
	}
	folder := sessionDir(dir, id)
	if err := WithRoom(dir, func() error { return os.Mkdir(folder, private) }); errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("the session id '%s' is taken; choose another, or leave out --session to get a fresh one", id)
	} else if err != nil {
		return "", unusable(err)
	}
	return folder, nil
}

// publish takes the lock first, so that a session is never listed before it counts as running.
func (l *Live) publish() error {
	log, err := filepath.Abs(cmp.Or(string(l.Log), filepath.Join(l.folder, logFile)))
	if err != nil {
		return err
	} else if l.Log != "-" { // standard output
		l.Log = quote.Text(log)
	}
	if l.lock, err = holdLock(l.folder); err != nil {
		return err
	}
	return l.save(l.folder)
}

// SetPolicy records the hash of a policy that was reloaded.
func (l *Live) SetPolicy(hash string) error {
	return l.amend(func() { l.Policy = hash })
}

// BeginHistory records that there is one, so that its absence will mean that it was pruned.
func (l *Live) BeginHistory() error {
	return l.amend(func() { l.History = HistoryBegun })
}

func (l *Live) amend(change func()) error {
	l.saving.Lock()
	defer l.saving.Unlock()
	change()
	return l.save(l.folder)
}

// End records the time and stops the session counting as running. A second call does nothing.
func (l *Live) End() error {
	if l.lock == nil {
		return nil
	}
	defer l.release()
	l.Ended = new(time.Now().UTC())
	if err := l.save(l.folder); err != nil {
		return fmt.Errorf("cannot record the end of session '%s': %w; check that the disk has room", l.ID, err)
	}
	return nil
}

// Discard removes a session that failed to start, and frees its id. A log outside its folder is left alone.
func (l *Live) Discard() {
	_ = os.RemoveAll(l.folder) // the caller has the better error to report
	l.release()
}

func (l *Live) release() {
	if l.lock != nil {
		dropLock(l.lock)
		l.lock = nil
	}
}
