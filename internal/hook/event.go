package hook

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// maxEvent is generous because an event holds the tool's whole input and output.
const maxEvent = 64 << 20

// event has the fields that every harness sends and a handler needs.
type event struct {
	Name string `json:"hook_event_name"`
	Dir  string `json:"cwd"`
	// Prompt is what the person has typed, in the event for that.
	Prompt string `json:"prompt"`
	// Turn comes from Codex alone, and Harness from the plugin for opencode.
	Turn    *string `json:"turn_id"`
	Harness string  `json:"harness"`
	text    []byte
}

func (e event) fromCodex() bool { return e.Turn != nil }

// canAsk reports whether the harness can ask the user for approval. Codex treats an "ask" reply as a failed hook, and runs the call.
func (e event) canAsk() bool { return !e.fromCodex() && e.Harness != "opencode" }

// readEvent reads and decodes one event. Even with an error, it sets the event's name if that can be parsed.
func readEvent(input io.Reader) (e event, err error) {
	text, err := io.ReadAll(io.LimitReader(input, maxEvent+1))
	defer func() {
		e.text = text
		if err != nil {
			e.Name = nameIn(text)
		}
	}()
	if err != nil {
		return e, fmt.Errorf("cannot read the event: %w", err)
	}
	if len(text) > maxEvent {
		return e, fmt.Errorf("the event is larger than %d MiB; any refusals are kept for the next one", maxEvent>>20)
	}
	err = json.Unmarshal(text, &e)
	if errors.As(err, new(*json.UnmarshalTypeError)) {
		err = errors.New("it has a value of the wrong type")
	} else if err == nil && e.Name == "" {
		err = errors.New("it has no name")
	}
	if err != nil {
		return e, fmt.Errorf(`cannot read the event: %w; give one JSON object on standard input, such as {"hook_event_name":"PostToolUse"}`, err)
	}
	return e, nil
}

// nameIn extracts the name from an event that is malformed or truncated, or returns "".
func nameIn(text []byte) (name string) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return ""
	}
	for {
		key, err := decoder.Token()
		if key == "hook_event_name" {
			_ = decoder.Decode(&name) // on an error, name stays empty
			return name
		}
		if err != nil || decoder.Decode(new(json.RawMessage)) != nil {
			return ""
		}
	}
}
