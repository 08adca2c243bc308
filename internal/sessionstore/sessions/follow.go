package sessions

import (
	"errors"
	"io/fs"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/sessionlog"
)

// followPollInterval is how long a follower sleeps at the end of the log. It polls, since
// no file event tells of a server that was killed.
const followPollInterval = 50 * time.Millisecond

// FollowLog is like ReadLog, but waits for new records until the session is over. It calls idle
// whenever it has caught up, and stops if idle returns an error.
func FollowLog(s sessionstore.Session, each func(*audit.Record, []byte) error, idle func() error) (damaged int, err error) {
	dir, err := sessionstore.Path()
	if err != nil {
		return 0, err
	}
	wait := func() (bool, error) {
		if !sessionstore.Running(dir, s.ID) {
			return false, nil
		}
		err := idle()
		time.Sleep(followPollInterval)
		return true, err
	}
	file, err := sessionlog.Open(s)
	if errors.Is(err, fs.ErrNotExist) && sessionstore.Running(dir, s.ID) {
		// A session is listed a moment before it opens its log.
		time.Sleep(followPollInterval)
		file, err = sessionlog.Open(s)
	}
	if err != nil {
		return 0, err
	}
	defer file.Close() //nolint:errcheck // only read
	return sessionlog.ReadRecords(s, audit.Follow(file, wait), each)
}
