// Package approval holds what a session has put to a person, and their answers.
//
// An approval is for claims: a group on a final path, under one policy. It is spent by the one operation
// that lands on that path. Until then it also covers the temporaries of that save, and afterwards, for a
// moment, what the same process does to finish it, such as chmod, or opening a script again to interpret it.
//
// The agent chooses what is asked and when, so everything here is bounded. It cannot reach Answer.
package approval

import (
	"slices"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/audit"
)

// Claim is one thing that needs approval.
type Claim struct {
	Path, Group string
	// Other is the other end, where a name is moved or linked.
	Other string
	Dir   bool
	// Appends narrows the group to that, as the person is told of no more.
	Appends bool
}

// Question is one operation that needs approval.
type Question struct {
	Claims []Claim
	// Askers identify the rules that ask.
	Askers []string
	// Temporary is the name that the operation makes, if that is only a step towards the first claim's path.
	// Nameless says that this path could not be told, and the claim stands for any in its folder.
	Temporary string
	Nameless  bool
	// From and To are the ends of a rename.
	From, To string
	// Finishing marks an operation that can be the tail of a save or of a read.
	Finishing bool
	// Process is comparable, and tells callers apart.
	Process any
	// Record describes it to a person.
	Record audit.Record
}

// Request is a question that is open. Its JSON travels on the operator's socket.
type Request struct {
	// Record has the id, in its Request.
	Record audit.Record `json:"record"`
	// Until is when the first operation that waits for it gives up. It is zero if none does.
	Until time.Time `json:"until,omitzero"`
}

// Answer is a person's word.
type Answer struct {
	Yes bool
	// Always extends it to the rules that asked, for as long as the policy stays the same.
	Always bool
	By     string
}

// Event is the answer's name in the log.
func (a Answer) Event() string {
	event := map[bool]string{true: "approved", false: "rejected"}[a.Yes]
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

func within[T comparable](some, all []T) bool {
	return !slices.ContainsFunc(some, func(x T) bool { return !slices.Contains(all, x) })
}
