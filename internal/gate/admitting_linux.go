package gate

import (
	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// reviewed puts an operation whose paths are settled to the guards that look further, looks
// for a person's answer if it needs one, and counts it if it is to go ahead.
func (g *Gate) reviewed(req *request, r ruling) ruling {
	j := g.judge()
	if !j.pipeline.Reviews() || !guard.Reviewed(r.Op) ||
		r.Verdict == policy.Deny && (!g.options.AuditOnly || r.Hidden) {
		return g.answered(req, r)
	}
	v := j.newReview(req.op, r)
	switch {
	case req.op == "link":
		v.putLink(req.moves[0])
	case req.moves != nil:
		v.writableElsewhere = g.writableElsewhere
		for _, m := range req.moves {
			if !v.putMove(m, false) && !g.options.AuditOnly {
				break
			}
		}
	case req.op == "open":
		v.putOpen(r.Path, req.flags)
	case req.op == "create" || req.unrecorded:
		v.put(&guard.Event{Check: r.Check, Carried: req.unrecorded})
	default:
		v.put(v.act(r.Check))
	}
	v.ruling = g.answered(req, v.ruling)
	return g.committed(v)
}

func (g *Gate) committed(v *review) ruling {
	if v.ruling.Allowed() || g.options.AuditOnly {
		if d := v.pipeline.Commit(g.options.AuditOnly, v.started...); !d.Allowed() {
			v.weigh(v.started[0], d)
		}
	}
	return v.ruling
}

func (v *review) putOpen(path string, flags audit.Flags) {
	ops := []struct {
		flag audit.Flags
		op   groups.Op
	}{{audit.Edits, groups.Edit}, {audit.Appends, groups.Append}, {audit.Reads, groups.Read}}
	for _, o := range ops {
		if flags&o.flag != 0 && (o.op != groups.Append || flags&audit.Edits == 0) {
			v.put(&guard.Event{Check: policy.Check{Path: path, Op: o.op}, File: v.content(path)})
		}
	}
}

// putLink refuses a name through which a file could be written unseen. The content is as new there as a copy's.
func (v *review) putLink(m move) {
	a := &guard.Event{Check: policy.Check{Path: m.from, Op: groups.Link}, To: m.to}
	switch v.describe(a, &m.file); {
	case !v.put(a) || !m.file.IsRegular():
	case v.pipeline.HasStricterContentGuards(m.from, m.to) || v.pipeline.HasStricterContentGuards(m.to, m.from):
		v.weigh(a, policy.Decision{Guard: "self-protection", Reason: "the guards would not treat its two names alike", Alternative: "copy it"})
	default:
		m.scratch = true
		v.putArrival(m, a)
	}
}

// succeeding tells a move of the file that has just had its new name, if any. Call done with how it went.
func (g *Gate) succeeding(c vfs.Caller, m *move) (done func(*error)) {
	var before *former
	if m.replaces == nil && g.judge().pipeline.InspectsIO() {
		if before = g.formers.take(m.to, new(g.creator(c))); before != nil {
			m.former = before.content
		}
	}
	return func(err *error) { g.formers.add(before, *err != nil) }
}
