package gate

import (
	"maps"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

const (
	// maxOutlined is how many entries an outline looks at, and maxDrawn how many it keeps.
	maxOutlined = 200_000
	maxDrawn    = 2000
	// fewAlike is how many entries that are treated like their folder are still worth naming.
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

	verdicts map[string]Answer
}

type outlining struct {
	*View
	seen, drawn int
}

// Outline draws the tree at name. capped says that it is not the whole of it.
func (v *View) Outline(name string) (top *Outline, capped bool, err error) {
	s, err := v.resolveInside(name, true)
	if err != nil {
		return nil, false, err
	}
	o := outlining{View: v}
	top = o.entry(s.path, s.file.Kind())
	o.fill(top, true)
	return top, o.capped(), nil
}

func (o *outlining) capped() bool { return o.seen >= maxOutlined || o.drawn >= maxDrawn }

func (o *outlining) entry(path string, kind uint32) *Outline {
	report := Report{Groups: map[string]string{}, Tools: map[string]Answer{}}
	for _, tool := range groups.Tools() {
		op := tool.Existing
		if kind == 0 {
			op = tool.Absent
		}
		verdict := o.verdict(path, op, kind == syscall.S_IFDIR)
		if op == groups.List && o.listed(path, kind == syscall.S_IFDIR) {
			verdict = allowed().Verdict
		}
		report.add(tool, Answer{Verdict: verdict.String()})
	}
	e := &Outline{Path: quote.Text(path), Type: typeNames[kind], Groups: report.Groups, verdicts: report.Tools}
	for _, tool := range groups.Tools() {
		if e.Groups[tool.Group] == "partial" && e.verdicts[tool.Name].Verdict != "allow" {
			e.Refused = append(e.Refused, tool.Name)
		}
	}
	e.Hidden = o.asker == nil && !o.allows(path, groups.Stat, kind == syscall.S_IFDIR)
	return e
}

// fill gives a folder its entries. Those of the top one are named even if all are alike.
func (o *outlining) fill(dir *Outline, top bool) {
	path := string(dir.Path)
	if dir.Type != "directory" || dir.Hidden || o.asker != nil && !o.listed(path, true) {
		return
	}
	var all, different []*Outline
	beneath := 0
	for _, e := range o.entries(path) {
		name := vfs.Join(path, e.Name)
		if o.capped() {
			break
		} else if o.asker != nil && !o.listed(name, e.Kind == syscall.S_IFDIR) {
			continue
		}
		o.seen++
		entry := o.entry(name, e.Kind)
		o.fill(entry, false)
		if all = append(all, entry); entry.Entries != nil || entry.Hidden || !maps.Equal(entry.verdicts, dir.verdicts) {
			different = append(different, entry)
			o.drawn++
		} else {
			beneath += 1 + entry.Alike
		}
		entry.verdicts = nil
	}
	if (top || different != nil) && len(all)-len(different) <= fewAlike {
		dir.Entries = all
	} else {
		dir.Entries, dir.Alike = different, beneath
	}
}
