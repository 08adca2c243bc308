package sessions

import (
	"errors"
	"io/fs"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
)

// followPause is how long a follower sleeps at the end of the log. It polls, since
// no file event tells of a server that was killed.
const followPause = 50 * time.Millisecond

// FollowLog is ReadLog that goes on until the session is over. It calls idle
// whenever it has caught up, and stops at its error.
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
		time.Sleep(followPause)
		return true, err
	}
	file, err := openLog(s)
	if errors.Is(err, fs.ErrNotExist) && sessionstore.Running(dir, s.ID) {
		// A session is listed a moment before it opens its log.
		time.Sleep(followPause)
		file, err = openLog(s)
	}
	if err != nil {
		return 0, err
	}
	defer file.Close() //nolint:errcheck // only read
	return readOwn(s, audit.Follow(file, wait), each)
}
