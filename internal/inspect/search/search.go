package search

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/inspect"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

const (
	// MaxResults and MaxTime cap a search. Its caller cannot be killed while it waits.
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
	// Capped says that there is more than is given.
	Capped bool `json:"capped,omitempty"`
}

var errCapped = errors.New("capped")

// search is one walk under way.
type search struct {
	view   *inspect.View
	capped atomic.Bool
	mu     sync.Mutex
	result Result
}

// run gives what body has added, by the time that it ends or is told to.
func run(view *inspect.View, body func(*search) error) (Result, error) {
	s := &search{view: view}
	defer time.AfterFunc(MaxTime, func() { s.capped.Store(true) }).Stop()
	err := body(s)
	slices.SortFunc(s.result.Matches, func(a, b Match) int { return strings.Compare(string(a.Path), string(b.Path)) })
	s.result.Matches, s.result.Capped = slices.Compact(s.result.Matches), s.capped.Load()
	return s.result, err
}

func (s *search) stop() error {
	if s.capped.Load() {
		return errCapped
	}
	return nil
}

func (s *search) add(m Match) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.result.Matches) == MaxResults {
		s.capped.Store(true)
	} else {
		s.result.Matches = append(s.result.Matches, m)
	}
}

// walk gives visit each entry beneath dir that op may show, and goes into a folder
// if that returns true. It follows no symlink.
func (s *search) walk(dir string, op groups.Op, visit func(path string, e vfs.Entry) bool) {
	for _, e := range s.view.Shown(dir, op) {
		if path := vfs.Join(dir, e.Name); s.stop() == nil && visit(path, e) && e.Kind == syscall.S_IFDIR {
			s.walk(path, op, visit)
		}
	}
}

// start resolves where a search begins. kind is 0 if that is refused.
func (s *search) start(name string, op groups.Op) (path string, kind uint32, err error) {
	path, kind, refusal, err := s.view.Start(name, op)
	if refusal != nil {
		s.result.Refusals = append(s.result.Refusals, *refusal)
	}
	return path, kind, err
}

// Grep counts the matching lines of each text file at or beneath paths, leaving
// out .git unless it is named. For content, it also says which may not be read.
func Grep(view *inspect.View, m *Matcher, paths []string, content bool) (Result, error) {
	result, err := run(view, func(s *search) error {
		files := make(chan string, 256)
		var workers sync.WaitGroup
		for range runtime.GOMAXPROCS(0) {
			workers.Go(func() { s.count(m.NewScanner(), files) })
		}
		defer workers.Wait()
		defer close(files)
		visit := func(path string, e vfs.Entry) bool {
			if e.Kind == syscall.S_IFREG {
				files <- path
			}
			return e.Name != ".git"
		}
		for _, name := range paths {
			path, kind, err := s.start(name, groups.Grep)
			if err != nil {
				return err
			} else if visit(path, vfs.Entry{Kind: kind}); kind == syscall.S_IFDIR {
				s.walk(path, groups.Grep, visit)
			}
		}
		return nil
	})
	for i := 0; content && i < len(result.Matches); i++ {
		if refusal := view.RefusalToRead(string(result.Matches[i].Path)); refusal != nil {
			result.Refusals = append(result.Refusals, *refusal)
		}
	}
	return result, err
}

func (s *search) count(scanner *Scanner, files <-chan string) {
	scanner.Stop = s.stop
	for path := range files {
		if s.stop() != nil {
			continue
		}
		content, err := s.view.OpenToGrep(path)
		if err != nil {
			continue
		}
		count := 0
		if scanner.Scan(content, func(int, []byte) { count++ }) == nil && count > 0 {
			s.add(Match{quote.Text(path), count})
		}
		_ = content.Close()
	}
}

// Glob finds the paths beneath dir that a pattern covers, read as in a policy with dir for its root.
func Glob(view *inspect.View, dir, pattern string) (Result, error) {
	patterns, err := index.Parse(pattern)
	if err != nil {
		return Result{}, fmt.Errorf("bad pattern %.100q: %w", pattern, err)
	}
	x := index.New(patterns)
	return run(view, func(s *search) error {
		base, kind, err := s.start(dir, groups.List)
		if kind != syscall.S_IFDIR {
			return err
		}
		s.walk(base, groups.List, func(path string, e vfs.Entry) bool {
			below := strings.TrimPrefix(path, base+"/")
			if x.Match(below, nil) != nil {
				s.add(Match{Path: quote.Text(path)})
			}
			if e.Kind == syscall.S_IFDIR && (e.Name != ".git" || strings.Contains(pattern, ".git/")) {
				for range x.Beneath(below) {
					return true
				}
			}
			return false
		})
		return nil
	})
}
