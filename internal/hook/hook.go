// Package hook answers the events of an agent's harness, and adds itself to a harness's settings.
//
// The hook is not the security boundary: the mount enforces the policy whether or not a hook is installed.
// Before a tool call, an error blocks the call. After a call the hook only adds information, and must never
// replace the tool's result by accident.
package hook

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
)

// Reply is what a harness is told. Codex rejects a reply with a field that it does not know.
type Reply struct {
	Output Output `json:"hookSpecificOutput,omitzero"`
	// Decision and Reason are Gemini CLI's, and Message is what it shows a person.
	Decision string `json:"decision,omitempty"`
	Reason   string `json:"reason,omitempty"`
	Message  string `json:"systemMessage,omitempty"`
}

// Output is the part of a Reply that depends on the event.
type Output struct {
	Event    string `json:"hookEventName"`
	Context  string `json:"additionalContext,omitempty"`
	Decision string `json:"permissionDecision,omitempty"`
	Reason   string `json:"permissionDecisionReason,omitempty"`
}

// Ask puts a request to a session or a policy.
type Ask func(query.Request) (query.Reply, error)

// ErrBlocked marks an error for which the harness must not run the call.
var ErrBlocked = errors.New("the call is blocked, as it cannot be judged")

const (
	before       = "PreToolUse"
	after        = "PostToolUse"
	afterFailure = "PostToolUseFailure"
	// afterBatch is Claude Code's only event for a call that fails its own checks, as an Edit of an unreadable file does.
	afterBatch   = "PostToolBatch"
	geminiBefore = "BeforeTool"
	geminiAfter  = "AfterTool"
	prompt       = "UserPromptSubmit"
	geminiPrompt = "BeforeAgent"
)

// A handler gives nil if it has nothing to say.
type handler func(event, Ask) (*Reply, error)

// handlers has the events that get an answer, under every harness's name for them.
var handlers = map[string]handler{
	before:       beforeTool,
	geminiBefore: beforeTool,
	after:        afterTool,
	afterFailure: afterTool,
	afterBatch:   afterTool,
	geminiAfter:  afterTool,
	prompt:       beforePrompt,
	geminiPrompt: beforePrompt,
}

// Answer reads one event and returns the reply, or nil if the harness should be sent nothing.
// If try is not nil, it judges tool calls in place of the live session.
func Answer(input io.Reader, try Ask) (reply *Reply, err error) {
	// Asking the session marks its refusals as reported, so validate the whole event first.
	e, err := readEvent(input)
	// An event without a name may have been sent before a call, so it must block too.
	blocks := e.Name == "" || e.Name == before || e.Name == geminiBefore
	handle := handlers[e.Name]
	if err == nil && handle != nil {
		if try == nil {
			reply, err = handleInSession(e, handle)
		} else if blocks {
			reply, err = judge(e, try)
		}
	}
	if err != nil && blocks {
		err = fmt.Errorf("%w: %w", ErrBlocked, err)
	}
	return reply, err
}

// handleInSession runs handle against the session of the working directory, or else of the event's directory.
// Outside a sandbox it returns no reply.
func handleInSession(e event, handle handler) (*Reply, error) {
	for _, dir := range []string{".", e.Dir} {
		if session := query.Connect(dir); session != nil {
			return handle(e, func(r query.Request) (query.Reply, error) {
				r.Dir = cmp.Or(r.Dir, quote.Text(hostpath.PlaceIn(session.Root()).Dir))
				return session.Ask(r)
			})
		}
	}
	return nil, nil
}

// beforePrompt makes a checkpoint, so that the user can undo the changes that follow this prompt.
func beforePrompt(e event, ask Ask) (*Reply, error) {
	const longest = 1024 // a checkpoint stores fewer bytes than this
	start := quote.Text(strings.ToValidUTF8(e.Prompt[:min(len(e.Prompt), longest)], ""))
	_, err := ask(query.Request{Op: query.CheckpointOp, Prompt: &start})
	return nil, err
}

func afterTool(e event, ask Ask) (*Reply, error) {
	why, err := ask(query.Request{Op: "why", Unseen: true})
	if err != nil {
		return nil, err
	}
	var lines []string
	if len(why.Refusals) > 0 {
		lines = append(lines, digest(why.Refusals, why.Capped))
	}
	lines = append(lines, readCalls(e).explain(why.Confinement)...)
	return inform(e, lines), nil
}

// inform gives the reply that adds lines to the model's context, or nil if there are none.
func inform(e event, lines []string) *Reply {
	if len(lines) == 0 {
		return nil
	}
	return &Reply{Output: Output{Event: e.Name, Context: strings.Join(lines, "\n")}}
}
