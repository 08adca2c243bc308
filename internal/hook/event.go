package hook

import (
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
}

func readEvent(input io.Reader) (e event, err error) {
	text, err := io.ReadAll(io.LimitReader(input, maxEvent+1))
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
