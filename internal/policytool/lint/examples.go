package lint

import (
	"path"
	"strings"

	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/policy"
)

// exampleOf returns a path that p matches. If p matches a whole folder, the path is a file inside it.
func (l *linter) exampleOf(p *index.Pattern) string {
	example := p.Example()
	_, isDir := l.look(example)
	inside := path.Join(example, "example")
	wholeFolder := strings.HasSuffix(p.String(), "/**") || strings.HasSuffix(p.String(), "/")
	if (isDir || wholeFolder) && example != "example" && matches(p, inside) {
		return inside
	}
	return example
}

func matches(p *index.Pattern, path string) bool { return p.Covers(index.Literal(path)) }

// isFile reports whether name is a file. If it does not exist in the root, isFile guesses from its extension.
func (l *linter) isFile(name string) bool {
	if exists, isDir := l.look(name); exists {
		return !isDir
	}
	return path.Base(name) == ".env" || strings.Contains(path.Base(name)[1:], ".") && !strings.HasSuffix(name, ".d")
}

// plausible reports whether no parent of name is a file. Patterns can match paths such as README.md/.env, which no real
// tree has.
func (l *linter) plausible(name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if l.isFile(dir) {
			return false
		}
	}
	return true
}

// excepted reports whether path matches one of the rule's except patterns.
func (l *linter) excepted(rule *policy.Rule, path string) bool {
	if rule.Except == nil {
		return false
	}
	if l.excepts[rule] == nil {
		l.excepts[rule] = index.New(rule.Except)
	}
	return l.excepts[rule].Match(path, nil) != nil
}

// leadOf returns the literal path before p's first wildcard, with a slash after it, or "" if there is none.
func leadOf(p *index.Pattern) string { return strings.TrimPrefix(p.Lead()+"/", "./") }
