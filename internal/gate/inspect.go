package gate

import (
	"cmp"
	"path"
	"path/filepath"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Report says what may be done to one path. Its JSON is a contract.
type Report struct {
	Path   quote.Text `json:"path"`
	Exists bool       `json:"exists"`
	// Type and Size are given only for what exists, and Size only where its content may be inspected.
	Type string `json:"type,omitempty"`
	Size *int64 `json:"size_bytes,omitempty"`
	// ResolvesTo is where symlinks lead. It is absolute if that is outside the root.
	ResolvesTo quote.Text `json:"resolves_to,omitempty"`
	// Groups holds a verdict for each group, or "partial" where its tools differ.
	Groups map[string]string `json:"groups"`
	Tools  map[string]Answer `json:"tools"`
	// Beneath are the rules that can apply inside a folder. MoreBeneath counts those left out.
	Beneath     []RuleSummary `json:"beneath,omitempty"`
	MoreBeneath int           `json:"more_beneath,omitempty"`
}

const maxBeneath = 100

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
	// Failed says that the guard gave no verdict. Severity is set where it is only advisory.
	Failed   bool   `json:"error,omitempty"`
	Severity string `json:"severity,omitempty"`
}

var typeNames = map[uint32]string{
	syscall.S_IFREG: "file", syscall.S_IFDIR: "directory", syscall.S_IFLNK: "symlink", syscall.S_IFIFO: "fifo",
	syscall.S_IFSOCK: "socket", syscall.S_IFCHR: "device", syscall.S_IFBLK: "device",
}

// Inspect judges each tool as the operation that it names would be on name now.
func (v *View) Inspect(name string) (Report, error) {
	entry, err := v.resolveInside(name, false)
	if err != nil {
		return Report{}, err
	}
	target, err := v.resolve(name, true)
	if err != nil {
		target = entry // a symlink that leads nowhere can still be listed, moved and deleted
	}
	report := Report{Path: quote.Text(path.Clean(name)), Exists: entry.exists, Groups: map[string]string{}, Tools: map[string]Answer{}}
	if target.path != string(report.Path) {
		report.ResolvesTo = quote.Text(target.path)
	}
	for _, tool := range groups.Tools() {
		report.add(tool, v.answer(v.explained(v.tool(tool, entry, target))))
	}
	if entry.exists {
		report.Type = typeNames[entry.file.Kind()]
	}
	if entry.exists && entry.file.IsRegular() && report.Tools["inspect"].Verdict == "allow" {
		report.Size = &entry.file.Size
	}
	if target.file.IsDir() {
		report.Beneath = v.rulesBeneath(target.path, v.asker == nil)
		if more := len(report.Beneath) - maxBeneath; more > 0 {
			report.Beneath, report.MoreBeneath = report.Beneath[:maxBeneath], more
		}
	}
	return report, nil
}

func (r *Report) add(tool groups.Tool, answer Answer) {
	r.Tools[tool.Name] = answer
	switch summary, begun := r.Groups[tool.Group]; {
	case tool.Existing == groups.Copy: // a copy is a read, and changes nothing at its source
	case !begun:
		r.Groups[tool.Group] = answer.Verdict
	case summary != answer.Verdict:
		r.Groups[tool.Group] = "partial"
	}
}

// tool is the ruling on a tool, by its paths and then by the guards that look further.
func (j *Judge) tool(tool groups.Tool, entry, target subject) ruling {
	return j.reviewed(j.toolByPath(tool, entry, target))
}

// toolByPath judges names where they are, and content where the symlinks lead.
func (j *Judge) toolByPath(tool groups.Tool, entry, target subject) ruling {
	switch op := tool.Existing; op {
	case groups.Link:
		return j.make(entry.path, syscall.S_IFLNK)
	case groups.Mkdir:
		return j.make(entry.path, syscall.S_IFDIR)
	case groups.List:
		r := j.check(entry.path, op, entry.file.IsDir())
		if target.file.IsDir() {
			r = r.and(j.check(target.path, op, true))
		}
		if r.Verdict == policy.Ask { // listing never asks
			r.Verdict, r.Reason, r.Alternative = policy.Allow, "", ""
		}
		return r
	case groups.Delete, groups.Move:
		return j.leaving(entry, op)
	}
	op := tool.Absent
	if filepath.IsAbs(target.path) {
		r := allowed()
		r.Reason = "the symlink leads outside the root, where the policy has no say"
		return r
	} else if target.exists {
		op = tool.Existing
	}
	r := j.check(target.path, op, target.file.IsDir())
	if op == groups.Copy {
		r = j.check(target.path, groups.Read, false).and(r)
	}
	return r
}

// leaving judges a delete, or a move as its source with all that a folder would carry.
func (j *Judge) leaving(entry subject, op groups.Op) ruling {
	if entry.path == "." {
		return never(entry.path, op, "it is the root")
	} else if op == groups.Move {
		// No pattern spells out a name with a zero byte.
		dir, _ := vfs.Split(entry.path)
		judge := renaming{Judge: j, anywhere: true}
		if r := judge.judge(move{from: entry.path, to: vfs.Join(dir, "\x00"), file: entry.file}); r.errno != syscall.EXDEV {
			return r
		}
	}
	return j.check(entry.path, op, entry.file.IsDir())
}

func (v *View) answer(r ruling) Answer {
	if r.Hidden && v.asker != nil {
		// No more than the mount's own error would say.
		return Answer{Verdict: r.Verdict.String(), Reason: quote.Text(cmp.Or(r.errno, syscall.ENOENT).Error())}
	}
	a := Answer{
		Verdict: r.Verdict.String(), Rule: quote.Text(r.Rule), RuleID: quote.Text(r.RuleID), Source: quote.Text(r.Source),
		Reason: quote.Text(r.Reason), Alternative: quote.Text(r.Alternative), Hidden: r.Hidden, Failed: r.Failed,
	}
	if !r.Allowed() {
		a.Guard = r.Guard
	} else if r.Op.Changes() && v.private.Holds(r.Path) {
		a.Reason = changesPrivateCopy
	}
	return a
}
