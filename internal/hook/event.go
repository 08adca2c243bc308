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

// canAsk reports whether the harness can put a question to a person. Codex takes an ask for a failed hook, and runs the call.
func (e event) canAsk() bool { return !e.fromCodex() && e.Harness != "opencode" }

// readEvent gives the event's name even with an error, if that much can be told.
func readEvent(input io.Reader) (e event, err error) {
	text, err := io.ReadAll(io.LimitReader(input, maxEvent+1))
	defer func() {
		if e.text = text; err != nil {
			e.Name = nameIn(text)
		}
	}()
	if err != nil {
		return e, fmt.Errorf("cannot read the event: %w", err)
	} else if len(text) > maxEvent {
		return e, fmt.Errorf("the event is larger than %d MiB; any refusals are kept for the next one", maxEvent>>20)
	}
	if err = json.Unmarshal(text, &e); errors.As(err, new(*json.UnmarshalTypeError)) {
		err = errors.New("it has a value of the wrong type")
	} else if err == nil && e.Name == "" {
		err = errors.New("it has no name")
	}
	if err != nil {
		return e, fmt.Errorf(`cannot read the event: %w; give one JSON object on standard input, such as {"hook_event_name":"PostToolUse"}`, err)
	}
	return e, nil
}

// nameIn reads a broken event as far as its name.
func nameIn(text []byte) (name string) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return ""
	}
	for {
		key, err := decoder.Token()
		if key == "hook_event_name" {
			_ = decoder.Decode(&name) // it stays empty
			return name
		} else if err != nil || decoder.Decode(new(json.RawMessage)) != nil {
			return ""
		}
	}
}
