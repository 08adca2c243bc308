package lint

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"

	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/base/miswritten"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/policy"
)

const (
	// maxSample bounds the part of the tree that is looked at, from the top down.
	maxSample = 3000
	// maxSearches bounds the patterns that are compared with it.
	maxSearches = 100
	// writePath starts the fix for a pattern.
	writePath = "write path: "
)

// missesTarget warns about a pattern of a rule that protects, if it matches nothing while a pattern much like it would.
func (l *linter) missesTarget(rule *policy.Rule) []Finding {
	if found := l.misspeltPrefix(rule); found != nil || rule.Deny|rule.Ask == 0 && !rule.Hide && !rule.Hold {
		return found
	}
	var found []Finding
	// The alternatives of one pair of braces lie side by side. It is enough for one of them to match.
	for rest := rule.Paths; len(rest) > 0; {
		count := slices.IndexFunc(rest, func(p index.Pattern) bool { return p.Written() != rest[0].Written() })
		if count < 0 {
			count = len(rest)
		}
		if f, isMissed := l.missed(rule, rest[:count]); isMissed {
			found = append(found, f)
		}
		rest = rest[count:]
	}
	return found
}

// missed judges the patterns that one text stands for.
func (l *linter) missed(rule *policy.Rule, patterns []index.Pattern) (Finding, bool) {
	text := patterns[0].Written()
	exists := func(p index.Pattern) bool {
		found, _ := l.look(p.Lead())
		return found && p.Covers(index.Literal(p.Lead()))
	}
	if slices.ContainsFunc(patterns, exists) || l.searches == maxSearches {
		return Finding{}, false
	}
	l.searches++
	report := func(problem, example string, meant ...string) (Finding, bool) {
		return l.warning("missed-target", rule, example, firstOp(rule), writePath+miswritten.AsYAML(meant), "%s %s", quote.Single(text), problem), true
	}
	if matched := l.matchesOf(patterns); len(matched) > 0 {
		// src/* reads as all of src.
		if example := l.unprotected(rule, l.parse(rule, text+"/*")); strings.HasSuffix(text, "/*") && example != "" {
			return report("does not cover what lies in its subfolders", example, text+"*")
		}
		return Finding{}, false
	}
	if meant, example := l.respell(rule, patterns); example != "" {
		return report("matches nothing: letter case and Unicode form count", example, meant)
	}
	for _, s := range miswritten.Slips() {
		meant := s.Mend(text)
		mended := l.parse(rule, meant...)
		example := l.unprotected(rule, mended)
		if example == "" && s.IsSure && mended != nil && !l.protects(rule, mended[0].Example()) {
			example = mended[0].Example()
		}
		if example != "" {
			return report("matches nothing: "+s.Why, example, meant...)
		}
	}
	for _, meant := range miswritten.Typos(text, l.namesNear(patterns)) {
		if example := l.unprotected(rule, l.parse(rule, meant)); example != "" {
			return report("matches nothing: did you mean "+quote.Single(meant)+"?", example, meant)
		}
	}
	return Finding{}, false
}

// namesNear gives the distinct names of the candidates, in order.
func (l *linter) namesNear(patterns []index.Pattern) (names []string) {
	for _, candidate := range l.candidates(patterns) {
		names = append(names, path.Base(candidate))
	}
	// A misspelt folder may lie deeper than the sample goes, in the last folder of the pattern that exists.
	for dir := patterns[0].Lead(); dir != "." && dir != ""; dir = path.Dir(dir) {
		if exists, _ := l.look(dir); exists {
			names = append(names, namesIn(path.Join(l.Tree.Path(), dir))...)
			break
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// parse reads texts as the rule's own patterns were read. It leaves out those that are not valid.
func (l *linter) parse(rule *policy.Rule, texts ...string) (all []index.Pattern) {
	for _, text := range texts {
		patterns, _ := index.Parse(text)
		for _, p := range patterns {
			all = append(all, p.Under(rule.Base))
		}
	}
	return all
}

// protects reports whether the policy already does to a path what the rule would.
func (l *linter) protects(rule *policy.Rule, path string) bool {
	if !rule.Decides() {
		return l.Pipeline.Holding(path) != nil
	}
	d := l.decide(path, firstOp(rule))
	return l.excepted(rule, path) || !d.Allowed() && d.Guard != guard.ScopeName
}

// unprotected gives a path in the tree that one of patterns matches, and that the policy leaves open. It gives "" if it finds none.
func (l *linter) unprotected(rule *policy.Rule, patterns []index.Pattern) string {
	for _, path := range l.matchesOf(patterns) {
		if !l.protects(rule, path) {
			return path
		}
	}
	return ""
}

// matchesOf gives paths in the tree that one of patterns matches.
func (l *linter) matchesOf(patterns []index.Pattern) (paths []string) {
	x := index.New(patterns)
	for _, path := range l.candidates(patterns) {
		if x.Match(path, nil) != nil {
			paths = append(paths, path)
		}
	}
	return paths
}

// candidates gives the sample, and what lies where each pattern's wildcards begin, which may be deeper than the sample goes.
func (l *linter) candidates(patterns []index.Pattern) (paths []string) {
	if l.sample == nil {
		l.sample = l.walk(".", maxSample)
	}
	const nearLead = 100
	for _, p := range patterns {
		if lead := l.findFolded(p.Lead()); lead != "" && lead != "." {
			paths = append(paths, l.walk(lead, nearLead)...)
		}
	}
	return append(paths, l.sample...)
}

// walk gives top and the paths beneath it, the nearest first, up to limit.
func (l *linter) walk(top string, limit int) []string {
	paths := []string{top}
	for file := range guard.NearestEntries(l.Root, top) {
		if len(paths) == limit {
			break
		}
		paths = append(paths, file)
	}
	slices.Sort(paths)
	return paths
}

func fold(text string) string { return strings.ToLower(norm.NFC.String(text)) }

// findFolded gives the path in the tree that differs from wanted at most in letter case and Unicode form, or "".
func (l *linter) findFolded(wanted string) string {
	found := "."
	for name := range strings.SplitSeq(wanted, "/") {
		if exists, _ := l.look(path.Join(found, name)); !exists {
			names := namesIn(path.Join(l.Tree.Path(), found))
			i := slices.IndexFunc(names, func(other string) bool { return fold(other) == fold(name) })
			if i < 0 {
				return ""
			}
			name = names[i]
		}
		found = path.Join(found, name)
	}
	return found
}

// respell looks for an open path that the patterns would match in another letter case or Unicode form. meant is their text as that path spells it.
func (l *linter) respell(rule *policy.Rule, patterns []index.Pattern) (meant, example string) {
	text := patterns[0].Written()
	lowered, _ := index.Parse(fold(text)) // folding keeps a pattern valid
	for i := range lowered {
		lowered[i] = lowered[i].Under(fold(rule.Base))
	}
	x := index.New(lowered)
	for _, path := range l.candidates(patterns) {
		if x.Match(fold(path), nil) != nil && !l.protects(rule, path) {
			return spellLike(text, path), path
		}
	}
	return "", ""
}

// spellLike gives each run of literal characters in a pattern the spelling that it has in path.
func spellLike(text, path string) string {
	return literalRun().ReplaceAllStringFunc(text, func(run string) string {
		for _, form := range []norm.Form{norm.NFC, norm.NFD} {
			if found := regexp.MustCompile("(?i)" + regexp.QuoteMeta(form.String(run))).FindString(path); found != "" {
				return found
			}
		}
		return run
	})
}

var literalRun = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[^*?\[\]{},/\\]+`) })
