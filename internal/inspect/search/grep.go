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
func Grep(view *inspect.View, m *Matcher, paths []string) (Result, error) {
	return run(view, func(s *search) error {
		files := make(chan string, 256)
		var workers sync.WaitGroup
		for range runtime.GOMAXPROCS(0) {
			workers.Go(func() { s.countMatches(m.NewScanner(), files) })
		}
		defer workers.Wait()
		defer close(files)
		return s.findFiles(paths, files)
	})
}

// AddReadRefusals adds a refusal for each match whose content may not be read.
func (r *Result) AddReadRefusals(view *inspect.View) {
	for _, match := range r.Matches {
		if refusal := view.RefusalToRead(string(match.Path)); refusal != nil {
			r.Refusals = append(r.Refusals, *refusal)
		}
	}
}

// findFiles sends each regular file at or beneath paths to files.
func (s *search) findFiles(paths []string, files chan<- string) error {
	visit := func(path string, e vfs.Entry) (descend bool) {
		if e.Kind == syscall.S_IFREG {
			files <- path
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
			files <- path
		case syscall.S_IFDIR:
			s.walk(path, groups.Grep, visit)
		}
	}
	return nil
}

// countMatches scans each of files, and adds those that match. It skips the files that are binary or cannot be read.
func (s *search) countMatches(scanner *Scanner, files <-chan string) {
	scanner.Stop = s.checkLimits
	for path := range files {
		if s.capped.Load() {
			continue // drain the channel, so that the sender does not block
		}
		content, err := s.view.OpenToGrep(path)
		if err != nil {
			continue
		}
		count := 0
		err = scanner.Scan(content, func(int, []byte) { count++ })
		_ = content.Close()
		if err == nil && count > 0 {
			s.add(Match{Path: quote.Text(path), Count: count})
		}
	}
}
