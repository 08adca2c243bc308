package search

import (
	"fmt"
	"strings"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/inspect"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Glob finds the paths beneath dir that match pattern. The pattern has a policy's syntax, and starts from dir.
// Glob does not enter .git, unless the pattern names it.
func Glob(view *inspect.View, dir, pattern string) (Result, error) {
	patterns, err := index.Parse(pattern)
	if err != nil {
		return Result{}, fmt.Errorf("bad pattern %.100q: %w", pattern, err)
	}
	matcher := index.New(patterns)
	mayMatchBeneath := func(dir string) bool {
		for range matcher.Beneath(dir) {
			return true
		}
		return false
	}
	namesGit := strings.Contains(pattern, ".git/")
	return run(view, func(s *search) error {
		base, kind, err := s.resolveStart(dir, groups.List)
		if kind != syscall.S_IFDIR {
			return err
		}
		s.walk(base, groups.List, func(path string, e vfs.Entry) (descend bool) {
			relative := strings.TrimPrefix(path, base+"/")
			if matcher.Match(relative, nil) != nil {
				s.add(Match{Path: quote.Text(path)})
			}
			if e.Kind != syscall.S_IFDIR || e.Name == ".git" && !namesGit {
				return false
			}
			return mayMatchBeneath(relative)
		})
		return nil
	})
}
