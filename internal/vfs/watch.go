package vfs

// Watcher reports changes to the entries of folders, whoever makes them.
type Watcher interface {
	// Add watches a folder. One that is watched already keeps its id.
	Add(dir NodeRef) (id int32, err error)
	// AddOutside watches a directory that is no part of the tree, by its absolute path.
	AddOutside(dir string) (id int32, err error)
	Remove(id int32)
	// Next waits for changes, and gives all that have been made so far. It gives nil once Stop has been called.
	Next() []Event
	// Wake makes the present or the next call of Next return, with an empty slice if nothing has changed.
	Wake()
	Stop()
	Close()
}

// Event is a change in a watched folder.
type Event struct {
	Watch int32
	// Name is the entry's, or empty for the folder itself. For Rerouted it is a path, and Watch is not set.
	Name string
	What EventKind
	// Cookie is the same in the two events of a rename, and is otherwise 0.
	Cookie uint32
	IsDir  bool
	// IsWritten says that the file was modified too, and IsClosed that its writer has closed it.
	IsWritten, IsClosed bool
}

// EventKind is the kind of an Event.
type EventKind uint8

// The kinds of Event.
const (
	Modified  EventKind = iota // content or metadata changed
	Created                    // the name was created, or moved to
	Removed                    // the name was removed, or moved away
	Unwatched                  // the watch has ended
	Overflow                   // events were dropped, in any folder
	Rerouted                   // the path is served from another tree than before, or has changed in one that is not watched
)
