package lint

import (
	"path"
	"strings"

	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/policy"
)

// exampleOf is a path that p matches: a file inside, where it matches a whole folder.
func (l *linter) exampleOf(p *index.Pattern) string {
	example := p.Example()
	_, isDir := l.Look(example)
	inside := path.Join(example, "example")
	wholeFolder := strings.HasSuffix(p.String(), "/**") || strings.HasSuffix(p.String(), "/")
	if (isDir || wholeFolder) && example != "example" && matches(p, inside) {
		return inside
	}
	return example
}

func matches(p *index.Pattern, path string) bool { return p.Covers(index.Literal(path)) }

// isFile guesses from the name where the root has nothing.
func (l *linter) isFile(name string) bool {
	if exists, isDir := l.Look(name); exists {
		return !isDir
	}
	return strings.Contains(path.Base(name)[1:], ".") && !strings.HasSuffix(name, ".d")
}

// plausible turns away such paths as README.md/.env, which patterns match and nobody has.
func (l *linter) plausible(name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if l.isFile(dir) {
			return false
		}
	}
	return true
}

// excepted reports whether a rule leaves a path to the others.
func (l *linter) excepted(rule *policy.Rule, path string) bool {
	if rule.Except == nil {
		return false
	}
	if l.excepts[rule] == nil {
		l.excepts[rule] = index.New(rule.Except)
	}
	return l.excepts[rule].Match(path, nil) != nil
}

func leadOf(p *index.Pattern) string { return strings.TrimPrefix(p.Lead()+"/", "./") }
