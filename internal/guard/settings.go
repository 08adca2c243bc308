package guard

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/internal/guard/secrets"
	"github.com/sandboxfs/sandboxfs/policy"
)

const (
	// maxRegexps and maxRegexpBytes bound one guard's regular expressions.
	maxRegexps     = 200
	maxRegexpBytes = 2000
)

// block is one file's settings for one guard.
type block struct {
	strictyaml.Value
	section *policy.Section
	fields  map[string]strictyaml.Value
}

// settings are the blocks that all the policy's files give for one guard. Lists are concatenated, and for
// a single value the last file wins. The first mistake is kept in err, so a guard's builder need not check each step.
type settings struct {
	name   string
	blocks []block
	*build
	err error
}

// build is what the guards of one pipeline share while they are made.
type build struct {
	budget  strictyaml.PatternBudget
	session Session
	stack   policy.Stack
	// policy is the one whose guards are being made, and disabled lists what is dropped from it.
	policy   *policy.Policy
	disabled disabled
	// loaded are the files that guards have read, with their content.
	loaded []loaded
	// userContent is what guards have read of the user's settings and rules. It is hashed like loaded, but not listed among the policy's files.
	userContent [][]byte
	named       []NamedRule
	seen        map[string]bool // the ids in named
	notes       []string
}

type loaded struct {
	path    string
	content []byte
}

// stateKey names what a guard keeps of the session. The same guard in another policy of the stack keeps its own.
func (s *settings) stateKey(part string) string {
	return fmt.Sprint(s.policy.FromProject, " ", s.name, " ", part)
}

// fromStart gives a path from the root as the code of the policy sees it.
func fromStart(start, path string) string {
	if start == "" || start == "." {
		return path
	}
	relative, _ := filepath.Rel(start, path) // both are relative to the root
	return relative
}

// fail records err, unless it is nil or an earlier mistake is recorded.
func (s *settings) fail(err error) { s.err = cmp.Or(s.err, err) }

// need records the mistake "GUARD needs WHAT" unless given is true.
func (s *settings) need(given bool, what string) {
	if !given {
		s.fail(s.blocks[len(s.blocks)-1].Errorf("%s needs %s", s.name, what))
	}
}

// all returns the value of key from each block that gives one.
func (s *settings) all(key string) (values []strictyaml.Value) {
	for _, b := range s.blocks {
		if v := b.fields[key]; v.Given() {
			values = append(values, v)
		}
	}
	return values
}

func (s *settings) items(key string) (items []strictyaml.Value) {
	for _, v := range s.all(key) {
		items = append(items, v.List()...)
	}
	return items
}

// last reads a single value, which is fallback where no file gives one.
func last[T any](s *settings, key string, fallback T, parse func(string) (T, error)) T {
	for _, v := range s.all(key) {
		fallback = read(s, v, parse)
	}
	return fallback
}

func read[T any](s *settings, v strictyaml.Value, parse func(string) (T, error)) T {
	text, err := v.Text()
	value, bad := parse(text)
	s.fail(err)
	if bad != nil {
		s.fail(v.Errorf("%v", bad))
	}
	return value
}

func oneOf(noun string, words ...string) func(string) (string, error) {
	return func(text string) (string, error) { return strictyaml.Choose(noun, text, words) }
}

func (s *settings) fields(v strictyaml.Value, keys ...string) map[string]strictyaml.Value {
	fields, err := v.Fields(keys...)
	s.fail(err)
	return fields
}

func (s *settings) patterns(values ...strictyaml.Value) (all []index.Pattern) {
	for _, v := range values {
		patterns, err := v.Patterns(&s.budget)
		all = append(all, patterns...)
		s.fail(err)
	}
	return all
}

func (s *settings) names(values ...strictyaml.Value) (all groups.Set) {
	for _, v := range values {
		names, err := v.Names()
		all |= names
		s.fail(err)
	}
	return all
}

// counted returns names, and records a mistake if they include a search.
// A guard cannot count searches, because the kernel answers most of them from its cache.
func (s *settings) counted(v strictyaml.Value, names groups.Set) groups.Set {
	if unseen := names & groups.Of("search", "list_dir", "glob", "grep", "inspect"); unseen != 0 {
		s.fail(v.Errorf("%s cannot count %s, which the kernel answers from its cache; use a rule", s.name, unseen))
	}
	return names
}

// skipped reads skip_paths, which replaces the defaults, and additional_skip_paths.
func (s *settings) skipped(defaults ...string) paths {
	patterns := s.patterns(s.all("skip_paths")...)
	if s.all("skip_paths") == nil {
		patterns = mustParse(defaults...)
	}
	return pathsOf(append(patterns, s.patterns(s.all("additional_skip_paths")...)...))
}

// regexps reads a list whose items are a regular expression, or a name and a pattern.
func (s *settings) regexps(key string) (all []secrets.Pattern) {
	for i, item := range s.items(key) {
		kind := "match for the pattern at " + item.Source()
		pattern := item
		if item.IsMapping() {
			fields := s.fields(item, "name", "pattern")
			name, err := fields["name"].Text()
			s.fail(err)
			if name == "" || !fields["pattern"].Given() {
				s.fail(item.Errorf("give this a name and a pattern, or write the regular expression alone"))
				return nil
			}
			kind = name
			pattern = fields["pattern"]
		}
		if text, _ := pattern.Text(); i == maxRegexps || len(text) > maxRegexpBytes {
			s.fail(item.Errorf("a guard takes at most %d regular expressions, of %d bytes each; join or shorten them", maxRegexps, maxRegexpBytes))
			return nil
		}
		all = append(all, secrets.Pattern{Kind: kind, Regexp: read(s, pattern, compileRegexp)})
	}
	if s.err != nil {
		return nil
	}
	return all
}

// compileRegexp makes ^ and $ match at each line, as in grep.
func compileRegexp(text string) (*regexp.Regexp, error) {
	plain, err := regexp.Compile(text)
	if err != nil {
		detail := strings.TrimPrefix(err.Error(), "error parsing regexp: ")
		return nil, fmt.Errorf("bad regular expression: %s; see the RE2 syntax, and put it in single quotes", detail)
	}
	if plain.MatchString("") {
		return nil, errors.New("this regular expression matches where there is no text at all; make some part of it required")
	}
	return regexp.Compile("(?m)" + text)
}
