package inspect

import (
	"cmp"
	"path"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

const maxBeneath = 100

// Partial is a group's verdict where its tools differ.
const Partial = "partial"

// Directory is the Type of a directory.
const Directory = "directory"

var typeNames = map[uint32]string{
	syscall.S_IFREG:  "file",
	syscall.S_IFDIR:  Directory,
	syscall.S_IFLNK:  "symlink",
	syscall.S_IFIFO:  "fifo",
	syscall.S_IFSOCK: "socket",
	syscall.S_IFCHR:  "device",
	syscall.S_IFBLK:  "device",
}

// Report says what may be done to one path. Its JSON is a contract.
type Report struct {
	Path   quote.Text `json:"path"`
	Exists bool       `json:"exists"`
	// Type and Size are given only for what exists, and Size only where its content may be inspected.
	Type string `json:"type,omitempty"`
	Size *int64 `json:"size_bytes,omitempty"`
	// ResolvesTo is where symlinks lead. It is absolute if that is outside the root.
	ResolvesTo quote.Text `json:"resolves_to,omitempty"`
	// Groups holds a verdict for each group, or Partial.
	Groups map[string]string `json:"groups"`
	Tools  map[string]Answer `json:"tools"`
	// Beneath are the rules that can apply inside a directory. MoreBeneath counts those left out.
	Beneath     []RuleSummary `json:"beneath,omitempty"`
	MoreBeneath int           `json:"more_beneath,omitempty"`
}

// Answer is the verdict on one tool, with its grounds.
type Answer struct {
	Verdict     string     `json:"verdict"`
	Guard       string     `json:"guard,omitempty"`
	Rule        quote.Text `json:"rule,omitempty"`
	RuleID      quote.Text `json:"rule_id,omitempty"`
	Source      quote.Text `json:"source,omitempty"`
	Reason      quote.Text `json:"reason,omitempty"`
	Alternative quote.Text `json:"alternative,omitempty"`
	Hidden      bool       `json:"hidden,omitempty"`
	// Held says that the change would wait for a person to accept it, unless it is harmless.
	Held bool `json:"held,omitempty"`
	// Failed says that the guard gave no verdict. Severity is set where it is only advisory.
	Failed   bool   `json:"error,omitempty"`
	Severity string `json:"severity,omitempty"`
}

// Allowed reports whether the tool is allowed without asking.
func (a Answer) Allowed() bool { return a.Verdict == policy.Allow.String() }

// Inspect decides each tool as the mount would decide its operation on name now.
func (v *View) Inspect(name string) (Report, error) {
	v = v.withTracked()
	entry, target, err := v.resolveBoth(name)
	if err != nil {
		return Report{}, err
	}
	report := newReport(path.Clean(name))
	report.Exists = entry.exists
	report.Type = typeNames[entry.file.Kind()]
	if target.path != string(report.Path) {
		report.ResolvesTo = quote.Text(target.path)
	}
	for _, tool := range groups.Tools() {
		report.add(tool, v.answer(v.decideTool(tool, entry, target)))
	}
	if entry.file.IsRegular() && report.Tools[groups.Inspect.Tool()].Allowed() {
		report.Size = &entry.file.Size
	}
	if target.file.IsDir() {
		rules := v.rulesBeneath(target.path)
		report.Beneath = rules[:min(len(rules), maxBeneath)]
		report.MoreBeneath = len(rules) - len(report.Beneath)
	}
	return report, nil
}

func newReport(path string) Report {
	return Report{Path: quote.Text(path), Groups: map[string]string{}, Tools: map[string]Answer{}}
}

func (r *Report) add(tool groups.Tool, answer Answer) {
	r.Tools[tool.Name] = answer
	if tool.Existing == groups.Copy {
		return // a copy changes nothing at its source, so it says nothing of its group
	}
	if verdict, hasVerdict := r.Groups[tool.Group]; !hasVerdict {
		r.Groups[tool.Group] = answer.Verdict
	} else if verdict != answer.Verdict {
		r.Groups[tool.Group] = Partial
	}
}

func (v *View) decideTool(tool groups.Tool, entry, target subject) authz.Decision {
	a := v.Authorizer
	return a.WithAlternative(a.WithGuards(v.decideToolByPath(tool, entry, target)))
}

// decideToolByPath decides a change of names at the entry, and a use of content at the target.
func (v *View) decideToolByPath(tool groups.Tool, entry, target subject) authz.Decision {
	a := v.Authorizer
	switch tool.Existing {
	case groups.Link:
		return a.DecideByPath(&authz.Op{Kind: authz.Symlink, Path: entry.path})
	case groups.Mkdir:
		return a.DecideByPath(&authz.Op{Kind: authz.Mkdir, Path: entry.path})
	case groups.List:
		d := a.Check(entry.path, groups.List, entry.file.IsDir())
		if target.file.IsDir() {
			d = d.And(a.CheckDir(target.path, groups.List))
		}
		return d.WithoutAsk() // listing never asks
	case groups.Delete, groups.Move:
		return v.decideRemoval(entry.path, entry.file, tool.Existing)
	}
	if target.isOutside() {
		d := authz.Decision{}
		d.Verdict = policy.Allow
		d.Reason = "the symlink leads outside the root, where the policy has no say"
		return d
	}
	op := tool.Absent
	if target.exists {
		op = tool.Existing
	}
	d := a.Check(target.path, op, target.file.IsDir())
	if op == groups.Copy {
		d = a.CheckFile(target.path, groups.Read).And(d)
	}
	return d
}

// decideRemoval decides a delete, or a move to a destination that is not known.
func (v *View) decideRemoval(path string, file vfs.Attr, op groups.Op) authz.Decision {
	switch {
	case path == ".":
		return authz.HardDeny(path, op, syscall.EPERM, "it is the root")
	case op == groups.Move:
		return v.Authorizer.DecideMoveAway(path, file)
	}
	return v.Authorizer.Check(path, op, file.IsDir())
}

func (v *View) answer(d authz.Decision) Answer {
	if d.Hidden && !v.isOperator() {
		// Say no more than the mount's own error would.
		return Answer{Verdict: d.Verdict.String(), Reason: quote.Text(cmp.Or(d.Errno, syscall.ENOENT).Error())}
	}
	answer := Answer{
		Verdict:     d.Verdict.String(),
		Rule:        quote.Text(d.Rule),
		RuleID:      quote.Text(d.RuleID),
		Source:      quote.Text(d.Source),
		Reason:      quote.Text(d.Reason),
		Alternative: quote.Text(d.Alternative),
		Hidden:      d.Hidden,
		Failed:      d.Failed,
	}
	if !d.Allowed() {
		answer.Guard = d.Guard
	}
	if d.Verdict != policy.Deny && d.Op.Changes() && d.Path != "" && v.Holds != nil {
		if why := v.Holds.Why(d.Path, d.Dir); why != "" {
			answer.Held = true
			answer.Reason = cmp.Or(answer.Reason, quote.Text("held until the user accepts it: "+why))
		}
	}
	return answer
}
