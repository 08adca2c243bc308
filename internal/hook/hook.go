// Package hook answers the events of an agent's harness, and adds itself to a harness's settings.
//
// A hook only informs. The mount enforces the policy whether or not one is installed, so
// nothing here may block a tool call or replace its result by accident.
package hook

import (
	"io"

	"github.com/sandboxfs/sandboxfs/internal/query"
)

// Reply is what a harness is told. Codex rejects a reply with a field that it does not know.
type Reply struct {
	Output Output `json:"hookSpecificOutput"`
}

// Output is the part of a Reply that depends on the event.
type Output struct {
	Event   string `json:"hookEventName"`
	Context string `json:"additionalContext"`
}

// A handler gives nil if it has nothing to say.
type handler func(event, *query.Client) (*Reply, error)

// handlers has the events that get an answer, under every harness's name for them.
var handlers = map[string]handler{
	"PostToolUse":        afterTool,
	"PostToolUseFailure": afterTool,
	"AfterTool":          afterTool,
}

// Answer reads one event. The reply is nil where the harness should hear nothing.
func Answer(input io.Reader) (*Reply, error) {
	// Asking uses the refusals up, so it waits until the whole event has proved sound.
	e, err := readEvent(input)
	if err != nil {
		return nil, err
	}
	handle := handlers[e.Name]
	if handle == nil {
		return nil, nil
	}
	for _, dir := range []string{".", e.Dir} {
		if session := query.Connect(dir); session != nil {
			return handle(e, session)
		}
	}
	return nil, nil
}

func afterTool(e event, session *query.Client) (*Reply, error) {
	unseen, err := session.Ask(query.Request{Op: "why", Unseen: true})
	if err != nil || len(unseen.Refusals) == 0 {
		return nil, err
	}
	return &Reply{Output{e.Name, digest(unseen.Refusals, unseen.Capped)}}, nil
}
