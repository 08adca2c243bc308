// Package search finds files by name and by content, under the policy.
package search

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/inspect"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

const (
	// MaxResults and MaxTime bound a search. The process that asked cannot be killed while it waits for the reply.
	MaxResults = 10_000
	MaxTime    = 20 * time.Second
)

// Match is a file that a search found.
type Match struct {
	Path quote.Text `json:"path"`
	// Count is the number of matching lines, for grep.
	Count int `json:"count,omitempty"`
}

// Result is what a search found, in order of path.
type Result struct {
	Matches  []Match        `json:"matches,omitempty"`
	Refusals []audit.Record `json:"refusals,omitempty"`
	// WordsOnly counts the files that may not be read, and in which the pattern was sought as a whole word and not found.
	WordsOnly int `json:"words_only,omitempty"`
	// Capped says that the result is incomplete, because it reached a limit.
	Capped bool `json:"capped,omitempty"`
}

var errCapped = errors.New("capped")

// search is the state of one Grep or Glob.
type search struct {
	view *inspect.View
	// capped is set when the search reaches MaxResults or MaxTime.
	capped atomic.Bool
	// refusals and wordsOnly belong to the goroutine that walks the tree.
	refusals  []audit.Record
	wordsOnly int

	mu      sync.Mutex // guards matches
	matches []Match
}

// run calls body with a new search, and returns what that search has found, sorted and without duplicates.
func run(view *inspect.View, body func(*search) error) (Result, error) {
	s := &search{view: view}
	timer := time.AfterFunc(MaxTime, func() { s.capped.Store(true) })
	defer timer.Stop()
	err := body(s)
	slices.SortFunc(s.matches, func(a, b Match) int { return strings.Compare(string(a.Path), string(b.Path)) })
	return Result{Matches: slices.Compact(s.matches), Refusals: s.refusals, WordsOnly: s.wordsOnly, Capped: s.capped.Load()}, err
}

// checkLimits returns errCapped once the search has reached a limit.
func (s *search) checkLimits() error {
	if s.capped.Load() {
		return errCapped
	}
	return nil
}

func (s *search) add(m Match) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.matches) == MaxResults {
		s.capped.Store(true)
		return
	}
	s.matches = append(s.matches, m)
}

// walk calls visit for each entry beneath dir that the policy lets op see. It enters a directory only if visit returns true, and follows no symlink.
func (s *search) walk(dir string, op groups.Op, visit func(path string, e vfs.Entry) (descend bool)) {
	for _, e := range s.view.Shown(dir, op) {
		if s.capped.Load() {
			return
		}
		path := vfs.Join(dir, e.Name)
		descend := visit(path, e)
		if descend && e.Kind == syscall.S_IFDIR {
			s.walk(path, op, visit)
		}
	}
}

// resolveStart resolves a path at which the search begins, and returns its S_IFMT bits as kind.
// If the policy refuses op there, it adds the refusal to the result, and kind is 0.
func (s *search) resolveStart(name string, op groups.Op) (path string, kind uint32, err error) {
	path, kind, refusal, err := s.view.Start(name, op)
	if refusal != nil {
		s.refusals = append(s.refusals, *refusal)
	}
	return path, kind, err
}
