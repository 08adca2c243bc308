// Package summary sums up a session's refusals and changes, for the end of a run.
package summary

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// maxPaths bounds the changed paths that are kept. The log has them all.
const maxPaths = 200_000

// Tally is safe for concurrent use. Its zero value is ready.
type Tally struct {
	mu          sync.Mutex
	refusals    map[cause]*Refusal
	guardErrors int
	// changed says of each path whether the session created it.
	changed map[string]bool
	capped  bool
	// irreversible has the reason for each path that history could not keep.
	irreversible map[quote.Text]quote.Text
}

type cause struct {
	guard        string
	rule, source quote.Text
}

// Refusal is how often one rule refused. Its JSON is a contract.
type Refusal struct {
	Guard  string     `json:"guard"`
	Rule   quote.Text `json:"rule,omitempty"`
	Source quote.Text `json:"source,omitempty"`
	Count  int        `json:"count"`
	// Path, Host, Call and Reason are those of the first.
	Path   quote.Text `json:"path"`
	Host   quote.Text `json:"host,omitempty"`
	Call   quote.Text `json:"call,omitempty"`
	Reason quote.Text `json:"reason"`
	Hidden bool       `json:"hidden,omitempty"`
	// AtStart is how many of Count were an agent's looks before its model called any tool.
	AtStart int `json:"at_start,omitempty"`
	// looks is how many of Count were looks.
	looks int
}

// Summary is what a session came to. Its JSON is a contract.
type Summary struct {
	// Refusals has the most frequent first.
	Refusals     []Refusal    `json:"refusals"`
	GuardErrors  int          `json:"guard_errors"`
	Changed      []quote.Text `json:"changed"`
	Capped       bool         `json:"changed_capped,omitempty"`
	Irreversible []Loss       `json:"not_reversible"`
}

// Loss is a change that undo cannot take back. Its JSON is a contract.
type Loss struct {
	Path   quote.Text `json:"path"`
	Reason quote.Text `json:"reason"`
}

// Count notes one decision.
func (t *Tally) Count(r *audit.Record) {
	if r.Verdict == "allow" && !r.Irreversible {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if r.Irreversible {
		t.lose(r)
		return
	}
	key := cause{r.Guard, r.Rule, r.Source}
	if t.refusals == nil {
		t.refusals = map[cause]*Refusal{}
	}
	if t.refusals[key] == nil {
		t.refusals[key] = &Refusal{
			Guard: r.Guard, Rule: r.Rule, Source: r.Source,
			Path: r.Path, Host: r.Host, Call: r.Call, Reason: r.Reason, Hidden: r.Hidden,
		}
	}
	refusal := t.refusals[key]
	refusal.Count++
	if r.Failed {
		t.guardErrors++
	} else if r.IsLook() {
		refusal.looks++
	}
}

// AgentStarted notes that the model is about to use its first tool, so the looks that were refused so far were not its doing.
func (t *Tally) AgentStarted() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, refusal := range t.refusals {
		refusal.AtStart = refusal.looks
	}
}

// Denied reports whether anything was refused, apart from an agent's looks at its start.
func (s *Summary) Denied() bool {
	return slices.ContainsFunc(s.Refusals, func(r Refusal) bool { return r.Count > r.AtStart })
}

func (t *Tally) lose(r *audit.Record) {
	if t.irreversible == nil {
		t.irreversible = map[quote.Text]quote.Text{}
	}
	if len(t.irreversible) < maxPaths {
		t.irreversible[r.Path] = r.Reason
	}
}

// Touched notes a change to a path, which existed before it or not, and exists
// now or not. A temporary that comes and goes leaves no trace.
func (t *Tally) Touched(path string, existed, exists bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch created, known := t.changed[path]; {
	case created && !exists:
		delete(t.changed, path)
	case known:
	case len(t.changed) == maxPaths:
		t.capped = true
	case t.changed == nil:
		t.changed = map[string]bool{path: !existed}
	default:
		t.changed[path] = !existed
	}
}

// Summary gives the tally so far. It leaves out what was created and no longer exists, as when its folder has moved.
func (t *Tally) Summary(exists func(path string) bool) Summary {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := Summary{Refusals: []Refusal{}, GuardErrors: t.guardErrors, Changed: []quote.Text{}, Capped: t.capped, Irreversible: []Loss{}}
	for _, path := range slices.Sorted(maps.Keys(t.irreversible)) {
		s.Irreversible = append(s.Irreversible, Loss{path, t.irreversible[path]})
	}
	for _, r := range t.refusals {
		s.Refusals = append(s.Refusals, *r)
	}
	slices.SortFunc(s.Refusals, func(a, b Refusal) int {
		return cmp.Or(b.Count-a.Count, strings.Compare(string(a.Reason), string(b.Reason)))
	})
	for _, path := range slices.Sorted(maps.Keys(t.changed)) {
		if !t.changed[path] || exists(path) {
			s.Changed = append(s.Changed, quote.Text(path))
		}
	}
	return s
}
