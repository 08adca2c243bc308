// Package query is the questions that can be put to a sandbox, and their answers.
// Inside a session they travel as JSON through .sandboxfs/query; outside, the same
// code answers them directly. An answer holds verdicts, paths and counts, never content.
package query

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/internal/history/timeline"
	"github.com/sandboxfs/sandboxfs/internal/inspect"
	"github.com/sandboxfs/sandboxfs/internal/inspect/search"
)

const (
	// MaxRequest is the largest request, in bytes.
	MaxRequest = 64 << 10
	// MaxPaths is how many paths one request may name.
	MaxPaths = 256
)

// The values of Request.Op.
const (
	InspectOp = "inspect"
	TreeOp    = "tree"
	GrepOp    = "grep"
	GlobOp    = "glob"
	WhyOp     = "why"
	// CallOp asks about a harness's tool call. The harness's event follows the request's JSON, unchanged.
	CallOp = "call"
	// CheckpointOp asks a live session for a checkpoint.
	CheckpointOp = "checkpoint"
)

// Request is one question. Its JSON is a contract.
type Request struct {
	// Op is inspect, tree, grep, glob, why, call or checkpoint.
	Op string `json:"op"`
	// Root is where the asker sees the mount, for following absolute symlinks.
	Root quote.Text `json:"root,omitempty"`
	// Paths are relative to the root. Without any, the question is about the root.
	Paths      []quote.Text `json:"paths,omitempty"`
	Pattern    quote.Text   `json:"pattern,omitempty"`
	IgnoreCase bool         `json:"ignore_case,omitempty"`
	Fixed      bool         `json:"fixed,omitempty"`
	// Content has grep say which of the matching files may not be read.
	Content bool `json:"content,omitempty"`
	// Unseen has why give only the refusals since the last such request.
	Unseen bool `json:"unseen,omitempty"`
	// Dir and Home are what a call's relative paths and ~ start from. Both are absolute.
	Dir  quote.Text `json:"dir,omitempty"`
	Home quote.Text `json:"home,omitempty"`
	// CanAsk says that a call's harness can put a question to a person.
	CanAsk bool   `json:"can_ask,omitempty"`
	Event  []byte `json:"-"`
	// Name is a checkpoint's. Prompt is set if it comes before a prompt of the person's, and has the start of that.
	Name   quote.Text  `json:"name,omitempty"`
	Prompt *quote.Text `json:"prompt,omitempty"`
}

// Reply is the answer to a Request. Its JSON is a contract.
type Reply struct {
	Error    quote.Text         `json:"error,omitempty"`
	Reports  []inspect.Report   `json:"reports,omitempty"`
	Outlines []*inspect.Outline `json:"outlines,omitempty"`
	// Verdict is a call's. Unless it is allow, the one refusal gives the grounds.
	Verdict string `json:"verdict,omitempty"`
	// Confinement comes with the answer to why, under run.
	Confinement *Confinement        `json:"confinement,omitempty"`
	Checkpoint  timeline.Checkpoint `json:"checkpoint,omitzero"`
	search.Result
}

// Memory is a live session's recent refusals.
type Memory interface {
	RecentDenials() []audit.Record
	DrainDenials() (records []audit.Record, capped bool)
}

// Parse reads a request strictly, so that a misspelt field is not taken for a default.
func Parse(text []byte) (r Request, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text[:min(len(text), MaxRequest)]))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(&r); err == nil {
		if r.Op == CallOp {
			r.Event = text[decoder.InputOffset():]
		} else if _, end := decoder.Token(); end != io.EOF || len(text) > MaxRequest {
			err = errors.New("there is more after it")
		} else if r.Op == "" {
			err = errors.New("it has no op")
		}
	} else if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s has the wrong type", cmp.Or(wrong.Field, "it"))
	}
	if err != nil {
		return r, fmt.Errorf(`cannot read the request: %w; write one JSON object, such as {"op":"inspect","paths":["."]}`, err)
	}
	return r, nil
}

// Answer answers any request but a call. Only why needs memory.
func Answer(view *inspect.View, memory Memory, r Request) (reply Reply, err error) {
	op, err := strictyaml.Choose("op", r.Op, []string{"inspect", "tree", "grep", "glob", "why"})
	if err != nil {
		return reply, err
	}
	paths, err := pathsFor(op, r.Paths)
	if err != nil {
		return reply, err
	}
	switch op {
	case "why":
		reply.Refusals, reply.Capped = why(memory, r.Unseen, paths)
	case "glob":
		reply.Result, err = search.Glob(view, paths[0], string(r.Pattern))
	case "grep":
		var m *search.Matcher
		if m, err = search.NewMatcher(string(r.Pattern), r.IgnoreCase, r.Fixed); err == nil {
			reply.Result, err = search.Grep(view, m, paths, r.Content)
		}
	case "tree":
		reply.Outlines = make([]*inspect.Outline, 1)
		reply.Outlines[0], reply.Capped, err = view.Outline(paths[0])
	default:
		reply.Reports = make([]inspect.Report, len(paths))
		for i := 0; err == nil && i < len(paths); i++ {
			reply.Reports[i], err = view.Inspect(paths[i])
		}
	}
	return reply, err
}

// pathsFor refuses the paths for which the answer would be about something else.
func pathsFor(op string, names []quote.Text) (paths []string, _ error) {
	switch {
	case len(names) == 0:
		return []string{"."}, nil
	case len(names) > 1 && op != "inspect" && op != "grep":
		return nil, fmt.Errorf("%s takes one path; ask for each in turn", op)
	case len(names) > MaxPaths:
		return nil, fmt.Errorf("a request may name %d paths; ask in parts", MaxPaths)
	}
	for _, name := range names {
		if path.IsAbs(string(name)) {
			return nil, fmt.Errorf("%.300s is absolute; write it relative to the root", quote.Single(string(name)))
		}
		paths = append(paths, string(name))
	}
	return paths, nil
}

func why(memory Memory, unseen bool, paths []string) (records []audit.Record, capped bool) {
	if unseen {
		return memory.DrainDenials()
	}
	for _, record := range memory.RecentDenials() {
		if Concerns(&record, paths[0]) {
			records = append(records, record)
		}
	}
	return records, false
}

// Concerns reports whether a record is about a path, or something beneath it.
func Concerns(record *audit.Record, dir string) bool {
	dir = path.Clean(dir)
	for _, name := range []quote.Text{record.Path, record.To} {
		if dir == "." || hostpath.Within(string(name), dir) {
			return true
		}
	}
	return false
}
