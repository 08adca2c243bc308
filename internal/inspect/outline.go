package inspect

import (
	"maps"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

const (
	// maxVisited is how many entries an outline looks at, and maxDifferent how many it keeps for being unlike their directory.
	maxVisited   = 200_000
	maxDifferent = 2000
	// fewAlike is how many entries that are treated like their directory are still worth naming.
	fewAlike = 10
)

// Outline is a tree of permissions, with what is uniform folded. Its JSON is a contract.
type Outline struct {
	Path   quote.Text        `json:"path"`
	Type   string            `json:"type,omitempty"`
	Groups map[string]string `json:"groups"`
	// Refused are the tools of a partial group that are not allowed.
	Refused []string   `json:"refused,omitempty"`
	Hidden  bool       `json:"hidden,omitempty"`
	Entries []*Outline `json:"entries,omitempty"`
	// Alike counts the entries beneath, at any depth, that are left out because they are treated like this one.
	Alike int `json:"alike,omitempty"`

	tools map[string]Answer
}

type outliner struct {
	*View
	top       *Outline
	visited   int
	different int
}

// Outline gives the permissions of the tree at name. isCapped says that it is not the whole of it.
func (v *View) Outline(name string) (top *Outline, isCapped bool, err error) {
	s, err := v.resolveInside(name, followLast)
	if err != nil {
		return nil, false, err
	}
	o := outliner{View: v.withTracked()}
	o.top = o.describe(s.path, s.file.Kind())
	o.fill(o.top)
	return o.top, o.isCapped(), nil
}

func (o *outliner) isCapped() bool { return o.visited >= maxVisited || o.different >= maxDifferent }

// describe takes a fileType of 0 for a path where nothing is.
func (o *outliner) describe(path string, fileType uint32) *Outline {
	a := o.Authorizer
	isDir := fileType == syscall.S_IFDIR
	report := newReport(path)
	for _, tool := range groups.Tools() {
		op := tool.Existing
		if fileType == 0 {
			op = tool.Absent
		}
		verdict := a.Verdict(path, op, isDir)
		if op == groups.List && a.IsListed(path, isDir) {
			verdict = policy.Allow
		}
		report.add(tool, Answer{Verdict: verdict.String()})
	}
	entry := &Outline{Path: report.Path, Type: typeNames[fileType], Groups: report.Groups, tools: report.Tools}
	for _, tool := range groups.Tools() {
		if entry.Groups[tool.Group] == Partial && !entry.tools[tool.Name].Allowed() {
			entry.Refused = append(entry.Refused, tool.Name)
		}
	}
	entry.Hidden = o.isOperator() && !a.Allows(path, groups.Stat, isDir)
	return entry
}

func (o *outliner) mayName(path string, fileType uint32) bool {
	return o.isOperator() || o.Authorizer.IsListed(path, fileType == syscall.S_IFDIR)
}

// fill gives a directory its entries. Those of the top one are named even if all are alike.
func (o *outliner) fill(dir *Outline) {
	if dir.Type != Directory || dir.Hidden || !o.mayName(string(dir.Path), syscall.S_IFDIR) {
		return
	}
	var all, different []*Outline
	alike := 0
	for _, e := range o.entries(string(dir.Path)) {
		if o.isCapped() {
			break
		}
		path := vfs.Join(string(dir.Path), e.Name)
		if !o.mayName(path, e.Kind) {
			continue
		}
		o.visited++
		entry := o.describe(path, e.Kind)
		o.fill(entry)
		all = append(all, entry)
		if entry.Entries != nil || entry.Hidden || !maps.Equal(entry.tools, dir.tools) {
			different = append(different, entry)
			o.different++
		} else {
			alike += 1 + entry.Alike
		}
		entry.tools = nil
	}
	if (dir == o.top || different != nil) && len(all)-len(different) <= fewAlike {
		dir.Entries = all
		return
	}
	dir.Entries = different
	dir.Alike = alike
}
