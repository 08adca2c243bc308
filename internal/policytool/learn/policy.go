package learn

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
)

// Learned is a policy's text, and the warnings for its reader. The text repeats the warnings in comments.
type Learned struct {
	Text     string
	Warnings []string
}

// Policy writes the policy for the records so far. Call it once.
func (r *Run) Policy(session string) (Learned, error) {
	var d draft
	d.line("# Learned from session %s. A comment marks each pattern that goes beyond its log.", quote.Name(session))
	if tracked, err := r.allowGit(); err != nil {
		d.warn(fmt.Sprintf("on a copy of the tree, git may read files that this policy refuses: %v", err), nil)
	} else if tracked {
		d.line("# Every file that git tracks can be read, as git reads those whose times have changed.")
	}
	grants, err := r.grants()
	if err != nil {
		return Learned{}, err
	}
	r.writeWarnings(&d)
	d.line("default: deny")
	if len(r.credentials) > 0 {
		d.line("guards:\n  forbidden_path:\n    additional_patterns: [%s]", quoted(r.credentials))
	}
	d.rules(grants)
	if err := withinLimits(d.text.String()); err != nil {
		d.warn(fmt.Sprintf("this policy is too large to load until some of its paths are joined by hand (%v)", err), nil)
	}
	return Learned{d.text.String(), d.warnings}, nil
}

func (r *Run) grants() ([]*grant, error) {
	r.findUniformRights(r.root)
	p := plan{byPattern: map[string]*grant{}}
	p.cover(r.root, 0)
	m, err := newMatcher(p.grants)
	if err != nil {
		return nil, err
	}
	r.exceptAccidental(m)
	m.inherit()
	if p.coverAccidental() {
		if m, err = newMatcher(p.grants); err != nil {
			return nil, err
		}
		m.inherit()
	}
	m.alignPairs(r.pairs)
	return slices.DeleteFunc(p.grants, (*grant).redundant), nil
}

// withinLimits parses the policy's patterns as loading it will, to check that they fit the size limits.
func withinLimits(text string) error {
	top, err := strictyaml.Parse("the policy", []byte(text))
	if err != nil {
		return err
	}
	keys, err := top.Fields("default", "guards", "rules")
	if err != nil {
		return err
	}
	var budget strictyaml.PatternBudget
	for _, item := range keys["rules"].List() {
		rule, err := item.Fields("allow", "path", "except")
		for _, key := range []string{"path", "except"} {
			if err == nil {
				_, err = rule[key].Patterns(&budget)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) writeWarnings(d *draft) {
	if len(r.excluded) > 0 {
		var lines []string
		for _, path := range slices.Sorted(maps.Keys(r.excluded)) {
			lines = append(lines, quote.Single(path)+": "+r.excluded[path])
		}
		d.warn("the run used protected paths, which this policy still refuses, so a replay will be refused there", lines)
		d.line("# To allow a credential file, give it a rule and name it in guards.forbidden_path.exceptions.")
	}
	if len(r.overruled) > 0 {
		var lines []string
		for _, path := range slices.Sorted(maps.Keys(r.overruled)) {
			lines = append(lines, quote.Single(path))
		}
		d.warn("this policy allows what the session's own would have refused; check each path", lines)
	}
	if r.refused > 0 {
		d.warn(fmt.Sprintf("operations that even --audit-only refused are left out: %d; 'sandboxfs log --denied' shows them", r.refused), nil)
	}
}
