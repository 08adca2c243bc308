package home

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// loginPollInterval is for changes that raise no event: on a network filesystem, or in a folder that did not exist.
const loginPollInterval = time.Second

// loginWatcher synchronises logins whenever one of their folders changes.
type loginWatcher struct {
	logins []Login
	warn   func(message string)
	// warned has the logins whose failure has been reported.
	warned map[string]bool
}

// KeepLogins synchronises the logins now, and then until stop is called.
func KeepLogins(logins []Login, warn func(message string)) (stop func()) {
	if len(logins) == 0 {
		return func() {}
	}
	w := &loginWatcher{logins: logins, warn: warn, warned: map[string]bool{}}
	changes, stopWatching := watchFolders(w.folders())
	w.each(Login.prepare)
	stopping := make(chan struct{})
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		w.run(changes, stopping)
	}()
	return func() {
		close(stopping)
		<-stopped
		stopWatching()
		w.each(Login.synchronize)
	}
}

func (w *loginWatcher) run(changes, stopping <-chan struct{}) {
	poll := time.NewTicker(loginPollInterval)
	defer poll.Stop()
	for {
		select {
		case <-stopping:
			return
		case <-changes:
		case <-poll.C:
		}
		w.each(Login.synchronize)
	}
}

func (w *loginWatcher) each(step func(Login) error) {
	for _, login := range w.logins {
		err := login.Folder.store.Exclusively(func() error { return step(login) })
		if err != nil && !w.warned[login.Host] {
			w.warned[login.Host] = true
			w.warn(fmt.Sprintf("the login in %s differs from the sandbox's: %v; log in again outside", quote.Single(login.Host), err))
		}
	}
}

func (w *loginWatcher) folders() (dirs []string) {
	for _, login := range w.logins {
		_, target := hostpath.Resolve(login.Host)
		dirs = append(dirs, login.Folder.Root.Name(), filepath.Dir(login.Host), filepath.Dir(target))
	}
	return dirs
}

// watchFolders signals when a file in one of dirs has been saved or removed. It skips a folder that cannot be watched.
func watchFolders(dirs []string) (changes <-chan struct{}, stop func()) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, func() {}
	}
	for _, dir := range dirs {
		_, _ = unix.InotifyAddWatch(fd, dir, unix.IN_CLOSE_WRITE|unix.IN_MOVED_TO|unix.IN_DELETE)
	}
	events := os.NewFile(uintptr(fd), "inotify")
	signals := make(chan struct{}, 1)
	go func() {
		buffer := make([]byte, 16<<10)
		for {
			if _, err := events.Read(buffer); err != nil {
				return
			}
			select {
			case signals <- struct{}{}:
			default:
			}
		}
	}()
	return signals, func() { _ = events.Close() }
}
