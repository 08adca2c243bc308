package sessions

import (
	"iter"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/projectroot"
	"github.com/sandboxfs/sandboxfs/internal/session/control"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
)

// watchPollInterval is how often a watcher looks for a new session.
const watchPollInterval = 200 * time.Millisecond

// Update is news of a session: its new records, and its open requests.
type Update struct {
	control.Reply
	// Session has only a Root while there is none to watch.
	Session sessionstore.Session
	// IsFirst says that Session is another than in the update before.
	IsFirst bool
}

// Watch streams the updates of the session with this id. With no id, it follows one session of root after another, without end.
// Meanwhile, operations that need approval wait for an answer.
func Watch(id, root string) (iter.Seq2[Update, error], error) {
	stateDir, err := StateDir()
	if err != nil {
		return nil, err
	}
	if id != "" {
		s, err := Find(id, "")
		if err == nil {
			_, err = liveFolder(s)
		}
		return func(yield func(Update, error) bool) {
			if _, err := stream(stateDir, s, yield); err != nil {
				yield(Update{}, err)
			}
		}, err
	}
	project, err := projectroot.Find(root)
	return func(yield func(Update, error) bool) {
		for watchNext(stateDir, root, project.Root, yield) {
		}
	}, err
}

// stream yields a session's updates until it ends. goesOn is false if yield has stopped it.
func stream(stateDir string, s sessionstore.Session, yield func(Update, error) bool) (goesOn bool, err error) {
	isFirst := true
	for reply, err := range control.Replies(sessionstore.Folder(stateDir, s.ID), control.Request{Op: control.Watch}) {
		if err != nil {
			return true, err
		}
		if !yield(Update{Reply: reply, Session: s, IsFirst: isFirst}, nil) {
			return false, nil
		}
		isFirst = false
	}
	return true, nil
}

// watchNext waits for a live session of the root, and streams it. named is the value of --root.
func watchNext(stateDir, named, root string, yield func(Update, error) bool) (goesOn bool) {
	stopWaiting := sessionstore.AnnounceWatcher(root)
	defer stopWaiting()
	isAttached := false
	for isFirstTry := true; ; isFirstTry = false {
		// A session that is starting or ending does not answer, and is tried again.
		if s, err := FindLive("", named); err == nil && sessionstore.Running(stateDir, s.ID) {
			goesOn, _ = stream(stateDir, s, func(update Update, _ error) bool {
				stopWaiting()
				isAttached = true
				return yield(update, nil)
			})
		}
		if isAttached {
			return goesOn
		}
		if isFirstTry && !yield(Update{Session: sessionstore.Session{Root: quote.Text(root)}, IsFirst: true}, nil) {
			return false
		}
		time.Sleep(watchPollInterval)
	}
}
