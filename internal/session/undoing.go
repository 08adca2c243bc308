package session

import "github.com/sandboxfs/sandboxfs/internal/history"

// UndoOptions say what to undo, and who hears of it.
type UndoOptions struct {
	// Paths are as a person gives them.
	Paths         []string
	Force, DryRun bool
	Warn          func(message string)
	// Planned hears what is to be done before anything is, and Progress how far that has got.
	Planned  func([]history.Step)
	Progress func(done, total int)
}

// Undone is how an undo went.
type Undone struct {
	Steps []history.Step
	// ID is the session by which it can itself be undone, if it changed anything.
	ID string
}
