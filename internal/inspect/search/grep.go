package search

import (
	"runtime"
	"sync"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/inspect"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Grep counts the matching lines of each text file at or beneath paths. It skips .git, unless that is one of paths.
// A file that may not be read is searched only for whole words, since a pattern could spell it out a character at a time.
func Grep(view *inspect.View, m *Matcher, paths []string) (Result, error) {
	return run(view, func(s *search) error {
		files := make(chan string, 256)
		var workers sync.WaitGroup
		for range runtime.GOMAXPROCS(0) {
			workers.Go(func() { s.countMatches(m.NewScanner(), files) })
		}
		var unreadable []string
		err := s.findFiles(paths, func(path string) {
			if view.IsReadable(path) {
				files <- path
			} else if len(unreadable) < MaxResults {
				unreadable = append(unreadable, path)
			} else {
				s.capped.Store(true)
			}
		})
		close(files)
		workers.Wait()
		if err == nil && unreadable != nil {
			s.searchUnreadable(m.asWords, unreadable)
		}
		return err
	})
}

// searchUnreadable searches files that may not be read. words is nil if the pattern is no whole word.
func (s *search) searchUnreadable(words *Matcher, paths []string) {
	if words == nil {
		s.refusals = append(s.refusals, s.view.RefusePattern(paths))
		return
	}
	if refusal := s.view.BeginUnreadableSearch(paths); refusal != nil {
		s.refusals = append(s.refusals, *refusal)
		return
	}
	scanner := words.NewScanner()
	for _, path := range paths {
		if !s.countIn(scanner, path) {
			s.wordsOnly++
		}
	}
}

// AddReadRefusals adds a refusal for each match whose content may not be read.
func (r *Result) AddReadRefusals(view *inspect.View) {
	for _, match := range r.Matches {
		if refusal := view.RefusalToRead(string(match.Path)); refusal != nil {
			r.Refusals = append(r.Refusals, *refusal)
		}
	}
}

// findFiles calls found with each regular file at or beneath paths.
func (s *search) findFiles(paths []string, found func(path string)) error {
	visit := func(path string, e vfs.Entry) (descend bool) {
		if e.Kind == syscall.S_IFREG {
			found(path)
		}
		return e.Name != ".git"
	}
	for _, name := range paths {
		path, kind, err := s.resolveStart(name, groups.Grep)
		if err != nil {
			return err
		}
		switch kind {
		case syscall.S_IFREG:
			found(path)
		case syscall.S_IFDIR:
			s.walk(path, groups.Grep, visit)
		}
	}
	return nil
}

func (s *search) countMatches(scanner *Scanner, files <-chan string) {
	for path := range files {
		s.countIn(scanner, path)
	}
}

// countIn adds a file if it matches, and reports whether it does. It skips one that is binary or cannot be opened.
func (s *search) countIn(scanner *Scanner, path string) bool {
	if s.capped.Load() {
		return false
	}
	content, err := s.view.OpenToGrep(path)
	if err != nil {
		return false
	}
	defer content.Close() //nolint:errcheck // only read
	scanner.Stop = s.checkLimits
	count := 0
	err = scanner.Scan(content, func(int, []byte) { count++ })
	if err != nil || count == 0 {
		return false
	}
	s.add(Match{Path: quote.Text(path), Count: count})
	return true
}
