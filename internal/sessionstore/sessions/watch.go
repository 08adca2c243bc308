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
	// IsFirst marks a session's first update, and HasEnded one that only says that the session is over.
	IsFirst, HasEnded bool
}

// Watch streams the updates of the session with this id. With no id, it follows all the live sessions of root, without end.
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
		return stream(stateDir, s), err
	}
	project, err := projectroot.Find(root)
	return func(yield func(Update, error) bool) {
		w := rootWatcher{stateDir: stateDir, named: root, root: project.Root}
		w.run(yield)
	}, err
}

// stream gives a session's updates until it ends.
func stream(stateDir string, s sessionstore.Session) iter.Seq2[Update, error] {
	return func(yield func(Update, error) bool) {
		isFirst := true
		for reply, err := range control.Replies(sessionstore.Folder(stateDir, s.ID), control.Request{Op: control.Watch}) {
			if !yield(Update{Reply: reply, Session: s, IsFirst: isFirst}, err) {
				return
			}
			isFirst = false
		}
	}
}

// rootWatcher merges the updates of a root's sessions. Each session has a goroutine, which uses only the channels.
type rootWatcher struct {
	stateDir string
	// named is the value of --root, and root is the folder that it leads to.
	named, root string
	updates     chan Update
	stopped     chan struct{}
	// followed has the ids of the sessions that have a goroutine, and says of each whether it has answered.
	followed map[string]bool
}

func (w *rootWatcher) run(yield func(Update, error) bool) {
	stopAnnouncing := sessionstore.AnnounceWatcher(w.root)
	defer stopAnnouncing()
	w.updates = make(chan Update)
	w.stopped = make(chan struct{})
	defer close(w.stopped)
	w.followed = map[string]bool{}
	poll := time.NewTicker(watchPollInterval)
	defer poll.Stop()

	w.followNewSessions()
	hasSaidWaiting := false
	for {
		if len(w.followed) == 0 && !hasSaidWaiting {
			hasSaidWaiting = true
			if !yield(Update{Session: sessionstore.Session{Root: quote.Text(w.root)}}, nil) {
				return
			}
		}
		select {
		case <-poll.C:
			w.followNewSessions()
		case update := <-w.updates:
			if !w.note(update) {
				continue
			}
			hasSaidWaiting = false
			if !yield(update, nil) {
				return
			}
		}
	}
}

// note records an update, and reports whether it is news. A session that is starting or ending does not answer, and is tried again.
func (w *rootWatcher) note(update Update) (isNews bool) {
	id := update.Session.ID
	if !update.HasEnded {
		w.followed[id] = true
		return true
	}
	hasAnswered := w.followed[id]
	delete(w.followed, id)
	return hasAnswered
}

func (w *rootWatcher) followNewSessions() {
	// After an error, the next poll tries again.
	live, _ := Live()
	if len(live) == 0 {
		return
	}
	// The newest may have a part of the project as its root, or be named by its mountpoint.
	newest, _ := Find("", w.named)
	for _, s := range live {
		_, isFollowed := w.followed[s.ID]
		if !isFollowed && (string(s.Root) == w.root || s.Root == newest.Root) {
			w.followed[s.ID] = false
			go w.follow(s)
		}
	}
}

func (w *rootWatcher) follow(s sessionstore.Session) {
	for update, err := range stream(w.stateDir, s) {
		if err != nil || !w.send(update) {
			break
		}
	}
	w.send(Update{Session: s, HasEnded: true})
}

func (w *rootWatcher) send(update Update) (isSent bool) {
	select {
	case w.updates <- update:
		return true
	case <-w.stopped:
		return false
	}
}
