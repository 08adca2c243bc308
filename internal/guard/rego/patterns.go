package rego

import (
	"context"
	"regexp"
	"regexp/syntax"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown/cache"
)

// maxPatterns is how many compiled regular expressions and globs are kept. OPA by itself keeps 100.
const maxPatterns = 2000

// patternOperands says which operand of a built-in is a regular expression.
var patternOperands = map[string]int{
	"re_match":                         0,
	"regex.match":                      0,
	"regex.split":                      0,
	"regex.find_n":                     0,
	"regex.find_all_string_submatch_n": 0,
	"regex.replace":                    1,
}

var matchesNothing = regexp.MustCompile(`[^\s\S]`)

// patternCache is where OPA looks for a compiled regular expression before it compiles one.
// For a literal that RE2 rejects, it gives one that matches nothing. Any other bad pattern is an error, which denies.
type patternCache struct {
	cache.InterQueryValueCache
	// rejected is not written after the program has been compiled.
	rejected map[ast.String]bool
}

func newPatternCache() *patternCache {
	config := &cache.Config{
		InterQueryBuiltinValueCache: cache.InterQueryBuiltinValueCacheConfig{MaxNumEntries: new(maxPatterns)},
	}
	return &patternCache{cache.NewInterQueryValueCache(context.Background(), config), map[ast.String]bool{}}
}

func (c *patternCache) Get(key ast.Value) (value any, found bool) {
	pattern, isText := key.(ast.String)
	if isText && c.rejected[pattern] {
		return matchesNothing, true
	}
	return c.InterQueryValueCache.Get(key)
}

// checkPatterns warns of each literal regular expression that a compiled rule uses and RE2 rejects, and makes it match nothing.
func (p *Program) checkPatterns(rule *ast.Rule) {
	ast.WalkExprs(rule, func(expr *ast.Expr) bool {
		if !expr.IsCall() {
			return false
		}
		position, takesPattern := patternOperands[expr.Operator().String()]
		if !takesPattern {
			return false
		}
		for _, literal := range literalsOf(p.compiler, rule, expr.Operand(position)) {
			pattern := textOf(literal)
			if _, err := syntax.Parse(pattern, syntax.Perl); err != nil {
				p.patterns.rejected[ast.String(pattern)] = true
				p.warn(literal.Location, "this regular expression never matches, because RE2 rejects it: %.200s", oneLine(err.Error()))
			}
		}
		return false
	})
}
