package query

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/inspect"
)

const (
	// MaxEvent is the size in bytes of the largest event that may follow a call's request. It may hold a whole file.
	MaxEvent    = 16 << 20
	maxToolName = 256
)

// ErrLargeEvent is the error for an event past MaxEvent.
var ErrLargeEvent = fmt.Errorf("its event is larger than %d MiB; make the change in smaller parts", MaxEvent>>20)

// IsCall reports whether the request that begins with start is a call, and so may be followed by an event.
func IsCall(start []byte) bool { return bytes.HasPrefix(start, []byte(`{"op":"`+CallOp+`"`)) }

// AnswerCall answers a request whose op is CallOp, with the verdict that decide returns.
func AnswerCall(r Request, decide func(*inspect.Call) (audit.Record, error)) (Reply, error) {
	call, err := parseCall(r)
	if err != nil {
		return Reply{}, fmt.Errorf("cannot read the call: %w", err)
	}
	record, err := decide(call)
	reply := Reply{Verdict: audit.Allow}
	if record.Refused() {
		reply.Verdict = record.Verdict
		reply.Refusals = []audit.Record{record}
	}
	return reply, err
}

// parseCall reads the harness's event in r.
func parseCall(r Request) (*inspect.Call, error) {
	var event struct {
		Tool  string          `json:"tool_name"`
		Input json.RawMessage `json:"tool_input"`
		// MCP comes from Gemini CLI and from the plugin for opencode.
		MCP *struct {
			Server string `json:"server_name"`
			Tool   string `json:"tool_name"`
		} `json:"mcp_context"`
	}
	if !path.IsAbs(string(r.Root)) {
		return nil, errors.New("the request needs a root, to tell which paths are in it")
	}
	if len(r.Event) > MaxEvent {
		return nil, ErrLargeEvent
	}
	if err := json.Unmarshal(r.Event, &event); err != nil {
		return nil, errors.New("the event is not one JSON object with a tool_name and a tool_input")
	}
	if event.Tool == "" || len(event.Tool) > maxToolName {
		return nil, fmt.Errorf("the event needs a tool_name, of at most %d bytes", maxToolName)
	}
	call := &inspect.Call{
		Call: guard.Call{
			Tool:  event.Tool,
			Event: r.Event,
			Dir:   string(cmp.Or(r.Dir, r.Root)),
			Cwd:   string(cmp.Or(r.Dir, r.Root)),
			Home:  string(r.Home),
		},
		CanAsk: r.CanAsk,
	}
	if event.MCP != nil {
		call.MCP = fmt.Sprintf("mcp__%.256s__%.256s", event.MCP.Server, event.MCP.Tool)
		return call, nil
	}
	if err := parseInput(call, event.Input); err != nil {
		return nil, fmt.Errorf("the tool_input of %s %w", quote.Single(call.Tool), err)
	}
	return call, nil
}
