package tree

import (
	"bytes"
	"encoding/binary"
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// batchInterval is the least time between two batches of events, most of which come from the mount's own changes. After a quiet
// period the first batch waits only 1 ms, for the system call that caused it to finish.
const batchInterval = 20 * time.Millisecond

// watchedEvents includes IN_CLOSE_WRITE, which is the only sign of a write through a mapping.
const watchedEvents = unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CLOSE_WRITE | unix.IN_CREATE | unix.IN_DELETE |
	unix.IN_MOVED_FROM | unix.IN_MOVED_TO | unix.IN_EXCL_UNLINK | unix.IN_ONLYDIR

// maxEventSize is the size of an event with the longest name, padding included.
const maxEventSize = unix.SizeofInotifyEvent + unix.NAME_MAX + 1

// Watcher watches folders with inotify. It does not use Go's poller, which would wake for every event.
type Watcher struct {
	tree       *Tree
	inotify    int
	wake, stop int // eventfds
	buf        []byte
	last       time.Time
}

// Watch starts a watcher with no folders.
func (t *Tree) Watch() (*Watcher, error) {
	inotify, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, err
	}
	wake, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return nil, errors.Join(err, unix.Close(inotify))
	}
	stop, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return nil, errors.Join(err, unix.Close(inotify), unix.Close(wake))
	}
	return &Watcher{tree: t, inotify: inotify, wake: wake, stop: stop, buf: make([]byte, 256<<10)}, nil
}

// Add watches a folder. It answers EOPNOTSUPP where changes can be made without
// this kernel, as on a network, and ENOSPC when the user has no watch left.
func (w *Watcher) Add(dir vfs.NodeRef) (int32, error) {
	f, err := w.tree.Folder(dir.Path, dir.FileID)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	if !w.tree.Local(dir.FileID) && !isLocal(f.fd) {
		return 0, unix.EOPNOTSUPP
	}
	id, err := unix.InotifyAddWatch(w.inotify, File{fd: f.fd}.procPath(), watchedEvents)
	return int32(id), err
}

// AddOutside watches a directory outside the tree for changes to the files in it.
func (w *Watcher) AddOutside(dir string) (int32, error) {
	id, err := unix.InotifyAddWatch(w.inotify, dir, unix.IN_MODIFY|unix.IN_MOVED_TO|unix.IN_ONLYDIR)
	return int32(id), err
}

// Remove ends a watch, which may have ended with its folder.
func (w *Watcher) Remove(id int32) { _, _ = unix.InotifyRmWatch(w.inotify, uint32(id)) }

// Next waits for changes or for Wake, and gives all the changes so far. It gives nil once Stop has been called.
func (w *Watcher) Next() []vfs.Event {
	fds := []unix.PollFd{
		{Fd: int32(w.stop), Events: unix.POLLIN},
		{Fd: int32(w.wake), Events: unix.POLLIN},
		{Fd: int32(w.inotify), Events: unix.POLLIN},
	}
	_, _ = unix.Poll(fds, -1)
	_, _ = unix.Poll(fds[:1], max(int((batchInterval-time.Since(w.last)).Milliseconds()), 1))
	if fds[0].Revents != 0 {
		return nil
	}
	_, _ = unix.Read(w.wake, w.buf)
	events := []vfs.Event{}
	for isFull := true; isFull; {
		n, _ := unix.Read(w.inotify, w.buf)
		events = appendEvents(events, w.buf[:max(n, 0)])
		isFull = len(w.buf)-n < maxEventSize
	}
	w.last = time.Now()
	return events
}

func appendEvents(events []vfs.Event, buf []byte) []vfs.Event {
	for len(buf) > 0 {
		id := int32(binary.NativeEndian.Uint32(buf))
		mask := binary.NativeEndian.Uint32(buf[4:])
		end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(buf[12:])
		name := bytes.TrimRight(buf[unix.SizeofInotifyEvent:end], "\x00")
		e := vfs.Event{Watch: id, Name: string(name), What: eventKindOf(mask), Cookie: binary.NativeEndian.Uint32(buf[8:])}
		e.IsDir = mask&unix.IN_ISDIR != 0
		e.IsWritten = e.What == vfs.Modified
		e.IsClosed = mask&unix.IN_CLOSE_WRITE != 0
		buf = buf[end:]
		// Fold a modification into a creation or modification of the same name that it directly follows.
		if n := len(events); n > 0 && e.IsWritten && events[n-1].What <= vfs.Created && events[n-1].Watch == id && events[n-1].Name == e.Name {
			events[n-1].IsWritten = true
			events[n-1].IsClosed = events[n-1].IsClosed || e.IsClosed
			continue
		}
		events = append(events, e)
	}
	return events
}

func eventKindOf(mask uint32) vfs.EventKind {
	switch {
	case mask&unix.IN_Q_OVERFLOW != 0:
		return vfs.Overflow
	case mask&unix.IN_IGNORED != 0:
		return vfs.Unwatched
	case mask&(unix.IN_CREATE|unix.IN_MOVED_TO) != 0:
		return vfs.Created
	case mask&(unix.IN_DELETE|unix.IN_MOVED_FROM) != 0:
		return vfs.Removed
	}
	return vfs.Modified
}

// Wake makes Next return once.
func (w *Watcher) Wake() { makeReadable(w.wake) }

// Stop makes Next return for good.
func (w *Watcher) Stop() { makeReadable(w.stop) }

func makeReadable(eventfd int) { _, _ = unix.Write(eventfd, binary.NativeEndian.AppendUint64(nil, 1)) }

// Close ends every watch.
func (w *Watcher) Close() {
	_ = unix.Close(w.inotify)
	_ = unix.Close(w.wake)
	_ = unix.Close(w.stop)
}
