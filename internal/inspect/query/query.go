// Package query defines the requests that can be put to a sandbox, and answers them.
// Inside a session a request travels as JSON through .sandboxfs/query. Outside, the same code answers it directly.
// A reply holds verdicts, paths and counts, and never a file's content.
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
	// Op is one of the constants above, such as InspectOp.
	Op string `json:"op"`
	// Root is the path at which the client sees the mount. It is needed to follow absolute symlinks.
	Root quote.Text `json:"root,omitempty"`
	// Paths are relative to the root. Without any, the question is about the root.
	Paths      []quote.Text `json:"paths,omitempty"`
	Pattern    quote.Text   `json:"pattern,omitempty"`
	IgnoreCase bool         `json:"ignore_case,omitempty"`
	Fixed      bool         `json:"fixed,omitempty"`
	// Content asks grep to also say which of the matching files may not be read.
	Content bool `json:"content,omitempty"`
	// Unseen asks why for only the refusals since the last such request.
	Unseen bool `json:"unseen,omitempty"`
	// Dir and Home are what a call's relative paths and ~ start from. Both are absolute.
	Dir  quote.Text `json:"dir,omitempty"`
	Home quote.Text `json:"home,omitempty"`
	// CanAsk says that a call's harness can put a question to a person.
	CanAsk bool `json:"can_ask,omitempty"`
	// Event is the harness's description of a call.
	Event []byte `json:"-"`
	// Name is the name of a checkpoint.
	Name quote.Text `json:"name,omitempty"`
	// Prompt is set for a checkpoint that is taken just before a user's prompt. It holds the start of that prompt.
	Prompt *quote.Text `json:"prompt,omitempty"`
}

// MatchOptions returns the options of a grep request.
func (r Request) MatchOptions() search.MatchOptions {
	return search.MatchOptions{IgnoreCase: r.IgnoreCase, Fixed: r.Fixed}
}

// Reply is the answer to a Request. Its JSON is a contract.
type Reply struct {
	Error    quote.Text         `json:"error,omitempty"`
	Reports  []inspect.Report   `json:"reports,omitempty"`
	Outlines []*inspect.Outline `json:"outlines,omitempty"`
	// Verdict is the verdict on a call. Unless it is allow, Refusals holds one record with the reason.
	Verdict string `json:"verdict,omitempty"`
	// Confinement comes with the answer to why, under run.
	Confinement *Confinement        `json:"confinement,omitempty"`
	Checkpoint  timeline.Checkpoint `json:"checkpoint,omitzero"`
	search.Result
}

// Denials gives access to a live session's recent refusals.
type Denials interface {
	RecentDenials() []audit.Record
	DrainDenials() (records []audit.Record, capped bool)
}

// Parse reads a request strictly, so that a misspelt field is not taken for a default.
func Parse(text []byte) (Request, error) {
	r, err := decodeRequest(text)
	if err != nil {
		return r, fmt.Errorf(`cannot read the request: %w; write one JSON object, such as {"op":"inspect","paths":["."]}`, err)
	}
	return r, nil
}

func decodeRequest(text []byte) (Request, error) {
	decoder := json.NewDecoder(bytes.NewReader(text[:min(len(text), MaxRequest)]))
	decoder.DisallowUnknownFields()
	var r Request
	err := decoder.Decode(&r)
	if typeErr, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return r, fmt.Errorf("%s has the wrong type", cmp.Or(typeErr.Field, "it"))
	}
	if err != nil {
		return r, err
	}
	if r.Op == CallOp {
		r.Event = text[decoder.InputOffset():]
		return r, nil
	}
	if _, err := decoder.Token(); err != io.EOF || len(text) > MaxRequest {
		return r, errors.New("there is more after it")
	}
	if r.Op == "" {
		return r, errors.New("it has no op")
	}
	return r, nil
}

// Answer answers any request but a call or a checkpoint. denials may be nil unless the request's op is WhyOp.
func Answer(view *inspect.View, denials Denials, r Request) (Reply, error) {
	op, err := strictyaml.Choose("op", r.Op, []string{InspectOp, TreeOp, GrepOp, GlobOp, WhyOp})
	if err != nil {
		return Reply{}, err
	}
	paths, err := checkPaths(op, r.Paths)
	if err != nil {
		return Reply{}, err
	}
	switch op {
	case WhyOp:
		return answerWhy(denials, r, paths[0]), nil
	case GlobOp:
		result, err := search.Glob(view, paths[0], string(r.Pattern))
		return Reply{Result: result}, err
	case GrepOp:
		return answerGrep(view, r, paths)
	case TreeOp:
		outline, capped, err := view.Outline(paths[0])
		return Reply{Outlines: []*inspect.Outline{outline}, Result: search.Result{Capped: capped}}, err
	default:
		return answerInspect(view, paths)
	}
}

// checkPaths returns a request's paths, or the root if it has none. It refuses absolute paths, and more paths than op takes.
func checkPaths(op string, names []quote.Text) ([]string, error) {
	switch {
	case len(names) == 0:
		return []string{"."}, nil
	case len(names) > 1 && op != InspectOp && op != GrepOp:
		return nil, fmt.Errorf("%s takes one path; ask for each in turn", op)
	case len(names) > MaxPaths:
		return nil, fmt.Errorf("a request may name %d paths; ask in parts", MaxPaths)
	}
	var paths []string
	for _, name := range names {
		if path.IsAbs(string(name)) {
			return nil, fmt.Errorf("%.300s is absolute; write it relative to the root", quote.Single(string(name)))
		}
		paths = append(paths, string(name))
	}
	return paths, nil
}

func answerInspect(view *inspect.View, paths []string) (Reply, error) {
	var reply Reply
	for _, name := range paths {
		report, err := view.Inspect(name)
		if err != nil {
			return Reply{}, err
		}
		reply.Reports = append(reply.Reports, report)
	}
	return reply, nil
}

func answerGrep(view *inspect.View, r Request, paths []string) (Reply, error) {
	matcher, err := search.NewMatcher(string(r.Pattern), r.MatchOptions())
	if err != nil {
		return Reply{}, err
	}
	result, err := search.Grep(view, matcher, paths)
	if r.Content {
		result.AddReadRefusals(view)
	}
	return Reply{Result: result}, err
}

func answerWhy(denials Denials, r Request, dir string) Reply {
	var reply Reply
	if r.Unseen {
		reply.Refusals, reply.Capped = denials.DrainDenials()
		return reply
	}
	for _, record := range denials.RecentDenials() {
		if Concerns(&record, dir) {
			reply.Refusals = append(reply.Refusals, record)
		}
	}
	return reply
}

// Concerns reports whether a record is about dir, or about a path beneath it.
func Concerns(record *audit.Record, dir string) bool {
	dir = path.Clean(dir)
	if record.Folded && hostpath.Within(dir, string(record.Path)) {
		return true
	}
	return dir == "." || hostpath.Within(string(record.Path), dir) || hostpath.Within(string(record.To), dir)
}
