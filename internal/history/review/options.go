package review

import (
	"iter"

	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/history/timeline"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
)

// Request says what to review or undo.
type Request struct {
	// Session is an id. If it is "", the session is Root's newest that changed something.
	Session, Root string
	// Paths are as the user typed them.
	Paths []string
	// Since names a checkpoint, and Last asks for the latest one that has changes after it.
	Since string
	Last  bool
	Warn  func(message string)
	// FindSession returns the session with an id, or the newest one of root if id is "". The caller supplies it,
	// because the lookup must also detect a sandbox, and the code for that depends on the guards.
	FindSession func(id, root string) (sessionstore.Session, error)

	isUndo bool
}

// Changes are what a session has changed. Their files can be read for as long as the callback that got them runs.
type Changes struct {
	Root        string
	Differences []history.Difference
	// Paths are the request's paths, relative to the root.
	Paths   []string
	Commits []timeline.Commit
	// IsIncomplete says that history may lack changes that it cannot name.
	IsIncomplete bool
}

// UndoOptions say how to undo, and how to report progress.
type UndoOptions struct {
	Force, DryRun bool
	// Planned is called with the steps for each tree, and Finished with their outcomes. A dry run passes the same steps to both.
	Planned, Finished func(iter.Seq[history.Step])
	Progress          func(done, total int)
}

// Undone is the result of an undo.
type Undone struct {
	// Session is the one that was undone, and ID the session by which the undo can itself be undone, if it changed anything.
	Session, ID  string
	IsIncomplete bool
}
