// Package approval holds a session's requests for a person's approval, and the answers.
//
// An approval is for claims: an operation group on a final path, under one policy. The one operation
// on that path spends it. Until then it also covers the temp files of that save. For a minute
// afterwards it covers what the same process does to finish, such as chmod, or opening a script again to interpret it.
//
// The agent chooses what is asked and when, so everything here is bounded. The agent cannot call Answer.
package approval

import (
	"slices"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// Claim is one thing that needs approval: an operation group on a path.
type Claim struct {
	Path, Group string
	// Other is the other path of a rename or link.
	Other string
	Dir   bool
	// Appends narrows the group to appending, because the person is shown only an append.
	Appends bool
}

// Question is one operation that needs approval.
type Question struct {
	Claims []Claim
	// Askers identify the rules that require approval.
	Askers []string
	// Temporary is the path that the operation creates, if that is a temp file for the first claim's path.
	Temporary string
	// Diff is set if the new content is known, and Content is then its digest. A yes is for that content alone.
	Diff    quote.Text
	Content string
	// From and To are the source and destination of a rename.
	From, To string
	// PrecedesSave marks a rename of a file to a backup's name, whose last claim is for the new file that is to take its place.
	PrecedesSave bool
	// Finishing marks an operation that can be the last step of a save or of a read.
	Finishing bool
	// Process identifies the caller. Its value must be comparable.
	Process any
	// Record describes the operation to a person.
	Record audit.Record
}

// Request is a question that has no answer yet. It is sent as JSON over the operator's socket.
type Request struct {
	// Record describes the operation. Record.Request is the request's id.
	Record audit.Record `json:"record"`
	// Diff has the hunks of the change, if the new content is known.
	Diff quote.Text `json:"diff,omitempty"`
	// Until is when the first waiting operation times out. It is zero if none is waiting.
	Until time.Time `json:"until,omitzero"`
}

// Answer is a person's reply to a request.
type Answer struct {
	Yes bool
	// Always applies the answer to the rules that asked, until the policy changes.
	Always bool
	By     string
}

// Event returns the answer's event name in the audit log.
func (a Answer) Event() string {
	event := "rejected"
	if a.Yes {
		event = "approved"
	}
	if a.Always {
		return event + "-always"
	}
	return event
}

// Ruling is an answer, and the request to which it was given.
type Ruling struct {
	ID string
	Answer
}

func isSubset[T comparable](some, all []T) bool {
	return !slices.ContainsFunc(some, func(x T) bool { return !slices.Contains(all, x) })
}
