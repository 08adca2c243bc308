package gate

import (
	"path"
	"slices"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/enforce/approval"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// finishing are the operations that can be the tail of a save or of a read.
var finishing = []string{"chmod", "chown", "utimes", "setxattr", "removexattr", "getxattr", "copy_file_range"}

// byDefault is the asker where no rule is.
var byDefault = new(policy.Decision).Askers()[0]

// questionOf words what a ruling needs approved. For a temporary that is the file that it will become.
func (g *Gate) questionOf(req request, r ruling) (approval.Question, ruling) {
	by := g.creator(req.caller)
	q := approval.Question{Process: [2]int{by.process.PID, int(by.uid)}}
	if r.Guard == historyGuard {
		// A yes to a loss is for that alone, and a yes to a rule is none to a loss.
		q.Claims = []approval.Claim{{Path: g.place(r.Path), Group: historyGuard}}
		q.Askers = []string{historyGuard}
		q.Record = g.fromRoot(recordOf(req, &r, by.process))
		return q, r
	}
	// Processes that are out of sight cannot be told apart, so none of them is let read again.
	q.Finishing = slices.Contains(finishing, req.op) || r.Op == groups.Read && r.alsoAsked == nil && by.process.PID != 0
	temporary := r.Path
	if req.op == "rename" {
		q.From, q.To, temporary = g.place(req.from), g.place(req.to), req.to
	}
	if final, nameless := g.finalPathOf(req, r); nameless {
		dir, _ := vfs.Split(r.Path)
		q.Temporary, q.Nameless = g.place(r.Path), true
		q.Claims = []approval.Claim{{Path: g.place(vfs.Join(dir, "\x00")), Group: r.Op.Group()}}
	} else if save := g.judge().saving(final); save.Verdict == policy.Ask {
		own := len(save.Askers())
		save.Reason += "; it is being saved through " + quote.Single(path.Base(temporary))
		if save.Join(&r.Decision); len(save.Askers()) > own {
			save.Reason += ", which a further rule asks about"
		}
		q.Temporary, r, req.from, req.to = g.place(temporary), save, "", ""
	}
	if q.Nameless {
		r.Reason += "; it looks like the temporary of a save, whose real name is asked about next"
	} else {
		q.Claims = g.claimsOf(req, r)
		for _, c := range r.alsoAsked {
			r.Reason += "; " + c.Op.Tool() + " on " + quote.Single(g.place(c.Path)) + " needs approval too"
		}
	}
	for _, asker := range r.Askers() {
		for _, claim := range q.Claims {
			if key := asker + map[bool]string{true: claim.Group}[asker == byDefault]; !slices.Contains(q.Askers, key) {
				q.Askers = append(q.Askers, key) // a yes to the default is for one group
			}
		}
	}
	q.Record = g.fromRoot(recordOf(req, &r, by.process))
	if req.from != "" && r.Path != req.from {
		q.Record.Reason += quote.Text("; it comes from " + quote.Single(g.place(req.from)))
	}
	return q, r
}

func (g *Gate) claimsOf(req request, r ruling) (claims []approval.Claim) {
	for _, c := range append([]policy.Check{r.Check}, r.alsoAsked...) {
		claim := approval.Claim{Path: g.place(c.Path), Group: c.Op.Group(), Dir: c.Dir, Appends: c.Op == groups.Append}
		// Where new content comes from does not matter, and its temporary has another name each time.
		if req.from != "" && (claim.Group == groups.Move.Group() || c.Dir) {
			if claim.Other = g.place(req.from); c.Path == req.from {
				claim.Other = g.place(req.to)
			}
		}
		if !slices.Contains(claims, claim) {
			claims = append(claims, claim)
		}
	}
	return claims
}

// finalPathOf gives the file whose temporary an operation makes, or "". nameless says that it makes one, but of which is unknown.
func (g *Gate) finalPathOf(req request, r ruling) (final string, nameless bool) {
	if req.op == "rename" && g.judge().setsAside(req.moves[0]) {
		return req.from, false
	} else if req.op != "create" || !r.Op.Changes() {
		return "", false
	}
	dir, name := vfs.Split(r.Path)
	if !namelessTemporary().MatchString(name) {
		return g.judge().namedAfter(r.Path), false
	}
	// A filter such as sed has its input open by then.
	by := g.creator(req.caller)
	var inputs []string
	for _, h := range g.handles.readersIn(dir) {
		if g.creator(h.opener) == by {
			inputs = append(inputs, g.handles.pathOf(h))
		}
	}
	if len(inputs) == 1 && g.judge().saving(inputs[0]).Verdict == policy.Ask {
		return inputs[0], false
	}
	return "", true
}

// setsAside reports whether a rename is an editor's, which moves the old content to a temporary. It must be no easier to
// take away from there.
func (j *Judge) setsAside(m move) bool {
	looser := func(op groups.Op) bool { return j.verdict(m.to, op, false) > j.verdict(m.from, op, false) }
	return m.replaces == nil && m.file.IsRegular() && j.namedAfter(m.to) == m.from && !looser(groups.Delete) && !looser(groups.Move)
}

// saving is the ruling on giving a path new content.
func (j *Judge) saving(path string) ruling {
	if path == "" {
		return ruling{}
	} else if file, err := j.tree.Stat(path); err != nil {
		return j.reviewed(j.check(path, groups.Create, false))
	} else if !file.IsRegular() {
		return ruling{}
	}
	return j.reviewed(j.check(path, groups.Edit, false))
}
