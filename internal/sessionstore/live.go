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

// Live is the session that this process is serving. Keep it reachable until End: garbage collection would close its lock file.
type Live struct {
	Session
	folder string
	// mu guards lock, session.json, and the fields of Session that change after Begin: Policy, History and Ended.
	mu   sync.Mutex
	lock *os.File // holds the flock that marks the session as running; nil once the session is over
}

// Begin registers s in the state directory dir as running, filling in V, and ID, Log, PID and Started if
// they are empty. Root and Mountpoint should be absolute and free of symlinks, as [Newest] compares them as text.
func Begin(dir string, s Session) (*Live, error) {
	if s.Started.IsZero() {
		s.Started = time.Now().UTC()
	}
	s.V = version
	s.ID = cmp.Or(s.ID, newID(s.Started))
	s.PID = cmp.Or(s.PID, os.Getpid())
	folder, err := createSessionDir(dir, s.ID)
	if err != nil {
		return nil, err
	}
	live := &Live{Session: s, folder: folder}
	if err := live.publish(); err != nil {
		live.Discard()
		return nil, stateDirError(err)
	}
	return live, nil
}

// createSessionDir makes the session's folder. Of two sessions that want one id, mkdir lets only one succeed.
func createSessionDir(dir, id string) (string, error) {
	if err := checkID(id); err != nil {
		return "", err
	}
	if err := cmp.Or(makePrivate(dir), makePrivate(SessionsFolder(dir))); err != nil {
		return "", stateDirError(err)
	}
	folder := sessionDir(dir, id)
	err := WithRoom(dir, func() error { return os.Mkdir(folder, privateMode) })
	if errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("the session id '%s' is taken; choose another, or leave out --session to get a fresh one", id)
	}
	if err != nil {
		return "", stateDirError(err)
	}
	return folder, nil
}

// publish writes session.json. It takes the session's flock first, so that a session is never listed before it counts as running.
func (l *Live) publish() error {
	log, err := filepath.Abs(cmp.Or(string(l.Log), filepath.Join(l.folder, logFile)))
	if err != nil {
		return err
	}
	if l.Log != "-" { // "-" is standard output
		l.Log = quote.Text(log)
	}
	l.lock, err = acquireLock(l.folder)
	if err != nil {
		return err
	}
	return l.save(l.folder)
}

// SetPolicy records the hash of a policy that was reloaded.
func (l *Live) SetPolicy(hash string) error {
	return l.update(func() { l.Policy = hash })
}

// BeginHistory records that the session has a history, so that a missing history can later be reported as pruned.
func (l *Live) BeginHistory() error {
	return l.update(func() { l.History = HistoryBegun })
}

func (l *Live) update(change func()) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	return l.save(l.folder)
}

// End records the time and stops the session counting as running. A second call does nothing.
func (l *Live) End() error {
	l.mu.Lock()
	defer l.mu.Unlock()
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
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = os.RemoveAll(l.folder) // the caller has the better error to report
	l.release()
}

// release drops the flock. The caller holds l.mu.
func (l *Live) release() {
	if l.lock != nil {
		releaseLock(l.lock)
		l.lock = nil
	}
}
