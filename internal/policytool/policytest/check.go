package policytest

import (
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/inspect"
)

// Failure is an expectation that the policy does not meet.
type Failure struct {
	// Source is the expectation's file and line.
	Source, Path, Want string
	// Tools are those that got the same answer in its place.
	Tools []string
	Got   inspect.Answer
}

// Result counts the expectations, each a name on a path, and lists how they failed.
type Result struct {
	Total, Failed int
	Failures      []Failure
}

// Inspector reports on a path, relative to the root.
type Inspector func(path string) (inspect.Report, error)

// Check puts every entry to inspect.
func Check(entries []Entry, inspect Inspector) (Result, error) {
	var result Result
	for _, e := range entries {
		for _, p := range e.paths {
			report, err := p.report(inspect)
			if err != nil {
				return result, err
			}
			result.add(e, p.name, report)
		}
	}
	return result, nil
}

// report refuses a pattern, which would be taken for one oddly named file and could pass for the wrong reason.
func (p path) report(inspect Inspector) (inspect.Report, error) {
	report, err := inspect(p.name)
	switch {
	case err != nil:
		return report, p.at.Errorf("%v", err)
	case report.Exists:
	case strings.ContainsAny(p.name, "*?{"):
		return report, p.at.Errorf("%.100q looks like a pattern; name a path that it matches, which need not exist", p.name)
	case strings.HasPrefix(p.name, "sandbox/"):
		if folder, err := inspect("sandbox"); err == nil && !folder.Exists {
			return report, p.at.Errorf("only patterns start with sandbox/; write %.100q", strings.TrimPrefix(p.name, "sandbox/"))
		}
	}
	return report, nil
}

func (r *Result) add(e Entry, path string, report inspect.Report) {
	var failures []Failure
	failed := map[string]bool{}
	for _, tool := range groups.Tools() {
		name := e.nameFor(tool)
		want, expected := e.wants[name]
		got := report.Tools[tool.Name]
		if !expected || got.Verdict == want.verdict {
			continue
		}
		failed[name], got.Alternative = true, ""
		f := Failure{Source: want.at.Source(), Path: path, Want: want.verdict, Got: got}
		i := slices.IndexFunc(failures, func(o Failure) bool { return o.Source == f.Source && o.Want == f.Want && o.Got == got })
		if i < 0 {
			i, failures = len(failures), append(failures, f)
		}
		failures[i].Tools = append(failures[i].Tools, tool.Name)
	}
	r.Total += len(e.wants)
	r.Failed += len(failed)
	r.Failures = append(r.Failures, failures...)
}

// nameFor is the name that speaks for a tool: its own, or else its group's. As in
// inspect's summary, a group says nothing of copy, which changes nothing at its source.
func (e Entry) nameFor(tool groups.Tool) string {
	if _, named := e.wants[tool.Name]; named || tool.Existing == groups.Copy {
		return tool.Name
	}
	return tool.Group
}
