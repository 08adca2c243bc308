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

// Tally counts a session's refusals and changes. It is safe for concurrent use, and its zero value is ready to use.
type Tally struct {
	mu          sync.Mutex // guards every field below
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
	// Path, Host, Call and Reason are those of the first refusal.
	Path   quote.Text `json:"path"`
	Host   quote.Text `json:"host,omitempty"`
	Call   quote.Text `json:"call,omitempty"`
	Reason quote.Text `json:"reason"`
	Hidden bool       `json:"hidden,omitempty"`
	// AtStart is how many of Count were lookups, listings or reads that the agent made before its model called any tool.
	AtStart int `json:"at_start,omitempty"`
	// reads is how many of Count were lookups, listings or reads.
	reads int
}

// Summary holds a session's totals. Its JSON is a contract.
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
	if r.Verdict == audit.Allow && !r.Irreversible {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if r.Irreversible {
		t.addIrreversible(r)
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
		refusal.reads++
	}
}

// AgentStarted records that the model is about to call its first tool. The lookups, listings and reads refused so far
// came from the agent's own start-up, not from the model.
func (t *Tally) AgentStarted() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, refusal := range t.refusals {
		refusal.AtStart = refusal.reads
	}
}

// Denied reports whether anything was refused, apart from the lookups, listings and reads during the agent's start-up.
func (s *Summary) Denied() bool {
	return slices.ContainsFunc(s.Refusals, func(r Refusal) bool { return r.Count > r.AtStart })
}

// addIrreversible records a change that undo cannot take back. The caller holds t.mu.
func (t *Tally) addIrreversible(r *audit.Record) {
	if t.irreversible == nil {
		t.irreversible = map[quote.Text]quote.Text{}
	}
	if len(t.irreversible) < maxPaths {
		t.irreversible[r.Path] = r.Reason
	}
}

// Touched records a change to a path, given whether the path existed before the change and whether it exists now. A file
// that the session creates and then removes is forgotten.
func (t *Tally) Touched(path string, existed, exists bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch created, known := t.changed[path]; {
	case created && !exists:
		delete(t.changed, path)
	case known: // keep what the first change recorded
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
