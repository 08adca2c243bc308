package wasm

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/policy"
)

const maxAnswer = 4 << 10

// Request is what a module is asked.
type Request struct {
	V     int        `json:"v"`
	Op    string     `json:"op"`
	Group string     `json:"group"`
	Tool  string     `json:"tool"`
	Path  quote.Text `json:"path"`
	To    quote.Text `json:"to"`
	Dir   bool       `json:"dir"`
}

// Answer is a module's verdict. Its texts are single lines that are safe to print, and may be empty.
type Answer struct {
	Verdict             policy.Verdict
	Reason, Alternative string
}

func parseAnswer(text []byte) (Answer, error) {
	if string(text) == `{"verdict":"allow"}` {
		return Answer{Verdict: policy.Allow}, nil
	}
	var said struct{ Verdict, Reason, Alternative string }
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if json.Valid(text) && decoder.Decode(&said) == nil {
		for _, verdict := range []policy.Verdict{policy.Deny, policy.Ask, policy.Allow} {
			if said.Verdict == verdict.String() {
				return Answer{verdict, quote.Line(said.Reason), quote.Line(said.Alternative)}, nil
			}
		}
	}
	return Answer{}, badAnswer("%.80q is not a JSON object of verdict (allow, deny or ask), reason and alternative", text)
}

func badAnswer(format string, args ...any) error {
	return fmt.Errorf("the module answered nonsense: "+format, args...)
}
