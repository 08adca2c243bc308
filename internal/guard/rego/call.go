package rego

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/sandboxfs/sandboxfs/policy"
)

// Event is the input for a harness's tool call. It is never modified: each With method returns a copy.
type Event struct {
	fields ast.Object
	// binariesErr says why a shell call has no command_binaries.
	binariesErr error
}

// ReadEvent parses a harness's event, and adds hook_event, which agentjail's rules expect.
func ReadEvent(text []byte) (Event, error) {
	value, err := ast.ValueFromReader(bytes.NewReader(text))
	fields, ok := value.(ast.Object)
	if !ok {
		return Event{}, errors.Join(errors.New("the call is not a JSON object"), err)
	}
	return Event{fields: fields}.With("hook_event", hookEvent), nil
}

// With sets a field of the input.
func (e Event) With(key, text string) Event {
	e.fields = withKey(e.fields, key, ast.StringTerm(text))
	return e
}

// WithSubject sets input.sandboxfs.
func (e Event) WithSubject(subject policy.Check) Event {
	e.fields = withKey(e.fields, "sandboxfs", describe(subject.Path, subject.Op))
	return e
}

// WithBinaries sets input.command_binaries.
func (e Event) WithBinaries(names []string) Event {
	e.fields = withKey(e.fields, binariesField, listOf(names))
	return e
}

// WithUnknownBinaries marks a command line that cannot be parsed. A program that reads command_binaries then fails.
func (e Event) WithUnknownBinaries(cause error) Event {
	e.binariesErr = fmt.Errorf("the Rego rules read %s, and the command line cannot be parsed: %.200s", binariesField, cause)
	return e
}

// Argument returns the text under a key of tool_input, or "".
func (e Event) Argument(key string) string {
	arguments, isObject := e.arguments()
	if !isObject {
		return ""
	}
	text, _ := textAt(arguments, ast.StringTerm(key))
	return text
}

// WithArgument sets a key of tool_input.
func (e Event) WithArgument(key, text string) Event { return e.withArgument(key, ast.StringTerm(text)) }

// WithListArgument sets a key of tool_input to an array.
func (e Event) WithListArgument(key string, texts []string) Event {
	return e.withArgument(key, listOf(texts))
}

// WithArgumentAlias repeats a key of tool_input under another name, if the key is there.
func (e Event) WithArgumentAlias(key, alias string) Event {
	arguments, isObject := e.arguments()
	if !isObject {
		return e
	}
	value := arguments.Get(ast.StringTerm(key))
	if value == nil {
		return e
	}
	return e.withArgument(alias, value)
}

func (e Event) withArgument(key string, value *ast.Term) Event {
	arguments, isObject := e.arguments()
	if isObject {
		e.fields = withKey(e.fields, "tool_input", ast.NewTerm(withKey(arguments, key, value)))
	}
	return e
}

func (e Event) arguments() (_ ast.Object, isObject bool) {
	term := e.fields.Get(ast.InternedTerm("tool_input"))
	if term == nil {
		return nil, false
	}
	arguments, isObject := term.Value.(ast.Object)
	return arguments, isObject
}

// withKey returns a copy of an object in which one key is set. The copy shares the other values.
func withKey(object ast.Object, key string, value *ast.Term) ast.Object {
	changed := ast.NewObject(item(key, value))
	object.Foreach(func(otherKey, otherValue *ast.Term) {
		if textOf(otherKey) != key {
			changed.Insert(otherKey, otherValue)
		}
	})
	return changed
}

func listOf(texts []string) *ast.Term {
	terms := make([]*ast.Term, len(texts))
	for i, text := range texts {
		terms[i] = ast.StringTerm(text)
	}
	return ast.ArrayTerm(terms...)
}

// OnCall gives the candidates for a call.
func (p *Program) OnCall(event Event) ([]policy.Decision, error) {
	if p.readsBinaries && event.binariesErr != nil {
		return nil, event.binariesErr
	}
	return p.evaluate(p.newQuery(event.fields))
}
