package gate

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/quote"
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
}

var typeNames = map[uint32]string{
	syscall.S_IFREG: "file", syscall.S_IFDIR: "directory", syscall.S_IFLNK: "symlink", syscall.S_IFIFO: "fifo",
	syscall.S_IFSOCK: "socket", syscall.S_IFCHR: "device", syscall.S_IFBLK: "device",
}

// subject is a path with what is there now.
type subject struct {
	path   string
	file   vfs.Attr
	exists bool
}

// Inspect judges each tool as the operation that it names would be on name now.
// root is where the sandbox sees the tree, which absolute symlinks refer to.
func (j *Judge) Inspect(root, name string) (Report, error) {
	entry, err := j.resolve(root, name, false)
	if err != nil {
		return Report{}, fmt.Errorf("cannot inspect %s: %w", quote.Single(name), err)
	}
	if filepath.IsAbs(entry.path) {
		return Report{}, fmt.Errorf("%s lies outside the root, where the policy has no say; name a path in the root", quote.Single(entry.path))
	}
	target, err := j.resolve(root, name, true)
	if err != nil {
		target = entry // a symlink that leads nowhere can still be listed, moved and deleted
	}
	report := Report{Path: quote.Text(path.Clean(name)), Exists: entry.exists, Groups: map[string]string{}, Tools: map[string]Answer{}}
	if target.path != string(report.Path) {
		report.ResolvesTo = quote.Text(target.path)
	}
	for _, tool := range groups.Tools() {
		report.add(tool, answerOf(j.explained(j.tool(tool, entry, target))))
	}
	if entry.exists {
		report.Type = typeNames[entry.file.Kind()]
	}
	if entry.exists && entry.file.IsRegular() && report.Tools["inspect"].Verdict == "allow" {
		report.Size = &entry.file.Size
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

// tool judges names where they are, and content where the symlinks lead.
func (j *Judge) tool(tool groups.Tool, entry, target subject) ruling {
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

func answerOf(r ruling) Answer {
	a := Answer{
		Verdict: r.Verdict.String(), Rule: quote.Text(r.Rule), RuleID: quote.Text(r.RuleID), Source: quote.Text(r.Source),
		Reason: quote.Text(r.Reason), Alternative: quote.Text(r.Alternative), Hidden: r.Hidden,
	}
	if !r.Allowed() {
		a.Guard = r.Guard
	}
	return a
}

// maxSymlinks is the kernel's own limit for one path.
const maxSymlinks = 40

// resolve follows symlinks as the kernel would inside the sandbox. A path that
// ends outside the root is given as an absolute one.
func (j *Judge) resolve(root, name string, followLast bool) (subject, error) {
	at := root
	for todo, links := strings.Split(name, "/"), 0; len(todo) > 0; {
		next := path.Join(at, todo[0])
		todo = todo[1:]
		inside, ok := within(root, next)
		if !ok || len(todo) == 0 && !followLast || !j.allows(inside, groups.Stat, false) {
			at = next
			continue
		}
		target, err := j.tree.Readlink(inside)
		if err != nil {
			at = next
			continue
		}
		if links++; links > maxSymlinks {
			return subject{}, syscall.ELOOP
		}
		if todo = append(strings.Split(target, "/"), todo...); path.IsAbs(target) {
			at = "/"
		}
	}
	inside, ok := within(root, at)
	if !ok {
		return subject{path: at}, nil
	}
	file, err := j.tree.Stat(inside)
	if errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ESTALE) || errors.Is(err, syscall.ENOTDIR) {
		return subject{path: inside}, nil
	}
	return subject{inside, file, true}, err
}

func within(root, absolute string) (string, bool) {
	relative, err := filepath.Rel(root, absolute)
	return relative, err == nil && filepath.IsLocal(relative)
}
