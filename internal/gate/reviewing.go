package gate

import (
	"io"
	"sync"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// review gathers the guards' words on the acts of one operation.
type review struct {
	*Judge
	call string
	// ruling is the strictest so far.
	ruling ruling
	// started are the acts that are to be counted.
	started []*guard.Event
	// opened are the files that the present act has had opened.
	opened []io.Closer
	// writableElsewhere is set for a rename. It looks for a handle that has the file under another name.
	writableElsewhere func(id vfs.FileID, path string) bool
}

// newReview goes on from the ruling on an operation's paths.
func (j *Judge) newReview(call string, r ruling) *review {
	return &review{Judge: j, call: call, ruling: r}
}

// put reviews one act, and reports whether it is worth going on.
func (v *review) put(a *guard.Event) bool {
	a.Call = v.call
	d, signals := v.pipeline.Review(a)
	v.closeFiles()
	for _, s := range signals {
		v.ruling.add(audit.Finding{Guard: quote.Text(s.Guard), Verdict: "signal", Severity: quote.Text(s.Severity), Details: quote.Text(s.Reason)})
	}
	if a.Stage != guard.Save {
		v.started = append(v.started, a)
	}
	v.weigh(a, d)
	return v.ruling.Verdict != policy.Deny
}

func (v *review) closeFiles() {
	for _, file := range v.opened {
		_ = file.Close() // only read
	}
	v.opened = nil
}

func (v *review) weigh(a *guard.Event, d policy.Decision) {
	if d.Verdict == policy.Ask && v.ruling.Verdict == policy.Ask {
		if v.ruling.add(findingOf(&d)); a.Carried {
			v.ruling.Join(&d)
		} else {
			v.ruling.join(a.Check, &d)
		}
	}
	if d.Verdict >= v.ruling.Verdict {
		return
	}
	if v.ruling.Verdict == policy.Ask {
		v.ruling.add(findingOf(&v.ruling.Decision))
	}
	if v.ruling.Decision, v.ruling.final, v.ruling.errno = d, true, syscall.EACCES; a.Carried {
		v.ruling.Reason = "for something inside it, " + d.Reason
	} else {
		v.ruling.Check = a.Check
	}
}

// maxFindings bounds one record's evidence, as a folder may carry any number of files.
const maxFindings = 16

func (r *ruling) add(f audit.Finding) {
	if len(r.evidence) < maxFindings {
		r.evidence = append(r.evidence, f)
	}
}

func findingOf(d *policy.Decision) audit.Finding {
	f := audit.Finding{Guard: quote.Text(d.Guard), Verdict: quote.Text(d.Verdict.String()), Details: quote.Text(d.Reason)}
	if d.Failed {
		f.Verdict = "error"
	}
	return f
}

// act is the start of an operation on whatever is at a path.
func (v *review) act(c policy.Check) *guard.Event {
	a := &guard.Event{Check: c, Call: v.call}
	if file, err := v.treeOf(c.Path).Stat(c.Path); err == nil {
		v.describe(a, &file)
	}
	return a
}

func (v *review) describe(a *guard.Event, file *vfs.Attr) {
	if file.IsRegular() {
		a.File = v.content(a.Path)
	}
}

// content opens a file when a guard first wants it, and closes it after the act.
func (v *review) content(path string) func() (*io.SectionReader, error) {
	return func() (*io.SectionReader, error) {
		file, size, err := v.treeOf(path).OpenContent(path)
		if err != nil {
			return nil, err
		}
		v.opened = append(v.opened, file)
		return io.NewSectionReader(file, 0, size), nil
	}
}

// usualCalls stand in for the filesystem operation, where somebody only asks about one.
var usualCalls = map[groups.Op]string{
	groups.Read: "open", groups.Edit: "open", groups.Append: "open", groups.Create: "create", groups.CreateAppend: "create", groups.Grep: "search",
	groups.Mkdir: "mkdir", groups.Delete: "unlink", groups.Move: "rename", groups.Copy: "copy_file_range", groups.Link: "symlink",
}

// reviewed is the ruling on an operation that is one act, for a question that changes nothing.
func (j *Judge) reviewed(r ruling) ruling {
	if !j.pipeline.Reviews() || r.Verdict == policy.Deny || r.Path == "" || !guard.Reviewed(r.Op) {
		return r
	}
	v := j.newReview(usualCalls[r.Op], r)
	v.put(v.act(r.Check))
	return v.ruling
}

// putMove reviews a rename, and whatever it carries to where the guards would treat that differently.
func (v *review) putMove(m move, carried bool) bool {
	a := &guard.Event{Check: policy.Check{Path: m.from, Op: groups.Move, Dir: m.file.IsDir()}, To: m.to, Carried: carried, Exchanged: m.exchanged}
	a.Alias = sync.OnceValue(func() string { return v.aliasOf(&m) })
	// A temporary that takes a file's place is a save, and no move, unless it brings another name along.
	if v.describe(a, &m.file); (!m.scratch || !m.saves() || a.Alias() != "") && !v.put(a) {
		return false
	}
	if m.replaces != nil && !m.exchanged {
		replaced := &guard.Event{Check: policy.Check{Path: m.to, Op: groups.Delete, Dir: m.replaces.IsDir()}}
		if v.describe(replaced, m.replaces); m.saves() {
			replaced.Op = groups.Edit
		}
		if !v.put(replaced) {
			return false
		}
		if n := len(v.started); n > 1 && !m.scratch { // what it was must be counted before what it becomes
			v.started[n-2], v.started[n-1] = v.started[n-1], v.started[n-2]
		}
	}
	if m.file.IsDir() {
		return v.putCarried(m)
	}
	return !m.file.IsRegular() || v.putArrival(m, a)
}

func (v *review) aliasOf(m *move) string {
	switch {
	case !m.file.IsDir() && m.file.Nlink > 1:
		return "it has another hard link"
	case v.writableElsewhere(m.file.FileID, m.from):
		return "it is open under another name"
	}
	return ""
}

// putArrival has a file's content judged by the guards of its new name, after the act that gives it that.
func (v *review) putArrival(m move, naming *guard.Event) bool {
	a := &guard.Event{Check: policy.Check{Path: m.to, Op: groups.Create}, Stage: guard.Save, Carried: naming.Carried, File: v.content(m.from)}
	if naming.Alias != nil && v.pipeline.HasStricterContentGuards(m.to, m.from) && naming.Alias() != "" {
		v.weigh(a, policy.Decision{
			Guard: "self-protection", Reason: naming.Alias() + ", which would get round the guards of its new name",
			Alternative: "copy it, and delete the original",
		})
		return false
	} else if v.pipeline.Needs(m.to)&guard.Content == 0 {
		return true
	}
	a.Write = &guard.PendingWrite{From: m.from, Temporary: m.scratch, Unreadable: !v.readable(m.to)}
	if m.saves() {
		a.Op, a.Write.Earlier = groups.Edit, v.content(m.to)
	} else if m.former != nil {
		a.Write.Earlier = m.former
	} else {
		a.Write.Siblings = v.kin(m.to, false)
	}
	return v.put(a)
}

func (v *review) putCarried(m move) bool {
	if v.pipeline.SameBeneath(m.from, m.to) {
		return true
	}
	going := true
	err := v.tree.ReadDir(m.from, func(e vfs.Entry) bool {
		inner := move{from: vfs.Join(m.from, e.Name), to: vfs.Join(m.to, e.Name)}
		var err error
		if inner.file, err = v.tree.Stat(inner.from); err != nil {
			v.ruling, going = v.ruling.and(unchecked(err.Error(), syscall.EACCES).as(v.ruling.Path, v.ruling.Op)), false
		}
		going = going && v.putMove(inner, true)
		return going
	})
	if err != nil {
		v.ruling = v.ruling.and(unchecked(err.Error(), syscall.EACCES).as(v.ruling.Path, v.ruling.Op))
	}
	return going && err == nil
}
