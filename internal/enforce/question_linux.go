package enforce

import (
	"path"
	"slices"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/enforce/approval"
	"github.com/sandboxfs/sandboxfs/internal/staging/tempname"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// defaultAsker is the asker where no rule applies.
var defaultAsker = new(policy.Decision).Askers()[0]

// question is an ask as it is put to a person.
type question struct {
	approval.Question
	// op and decision are what the person is shown. For a temp file, they are about the file that it will become.
	op       *authz.Op
	decision authz.Decision
}

// describeLoss words a change that could not be undone. A yes to it is for that alone, and a yes to a rule does not cover it.
func (e *Enforcer) describeLoss(c vfs.Caller, op *authz.Op, d authz.Decision) *question {
	process := e.processes.Identify(c.TID)
	q := &question{op: op, decision: d}
	q.Process = [2]int{process.PID, int(c.UID)}
	q.Claims = []approval.Claim{{Path: e.fromRoot(d.Path), Group: historyGuard}}
	q.Askers = []string{historyGuard}
	q.Record = e.recordOf(op, &d, process)
	return q
}

// describe words what the ask d needs approved.
func (e *Enforcer) describe(c vfs.Caller, op *authz.Op, d authz.Decision) *question {
	process := e.processes.Identify(c.TID)
	q := &question{op: op, decision: d}
	q.Process = [2]int{process.PID, int(c.UID)}
	// Processes that the server cannot see cannot be told apart, so a yes lets none of them read again.
	isPlainRead := d.Op == groups.Read && d.AlsoAsked == nil && process.PID != 0
	q.Finishing = op.Kind.IsFollowUp() || isPlainRead
	temp := d.Path
	if op.Kind == authz.Rename {
		temp = op.Moves[0].To
		q.From = e.fromRoot(op.Moves[0].From)
		q.To = e.fromRoot(temp)
	}
	e.describeAsSave(q, temp, e.finalPathOf(op, &d))
	e.addClaims(q)
	if op.Kind == authz.Rename && q.Temporary == "" {
		e.addDiff(q, &op.Moves[0])
		e.addSaveAfterBackup(q, &op.Moves[0])
	}
	q.addAskers()
	q.Record = e.recordOf(q.op, &q.decision, process)
	if moves := q.op.Moves; len(moves) > 0 && q.decision.Path != moves[0].From {
		e.nameSource(q, &moves[0])
	}
	return q
}

// nameSource is for a question that is about the destination of a rename or a link.
func (e *Enforcer) nameSource(q *question, m *authz.Move) {
	if op := q.decision.Op; op != groups.Move && op != groups.MoveIn {
		q.Record.Reason += quote.Text("; it comes from " + quote.Single(e.fromRoot(m.From)))
		return
	}
	q.Record.Tool = groups.Move.Tool()
	q.Record.Group = groups.Move.Group()
	e.setBothPaths(&q.Record, m)
}

// addSaveAfterBackup has the question about a move to a backup's name also cover the new file that an editor writes next.
// It stays a question about a move, since the backup may be less protected than the file.
func (e *Enforcer) addSaveAfterBackup(q *question, m *authz.Move) {
	if m.Replaces != nil || !m.File.IsRegular() || e.finalPathByName(m.To) != m.From {
		return
	}
	save := e.decideSave(m.From)
	if save.Verdict != policy.Ask {
		return
	}
	q.PrecedesSave = true
	q.Claims = append(q.Claims, e.claimOf(q.op, save.Check))
	q.decision.Join(&save.Decision)
	q.decision.Reason += "; a yes also lets a new " + quote.Single(e.fromRoot(m.From)) + " be written, as an editor saves"
}

// describeAsSave asks about final in place of its temp file, if saving final needs approval anyway.
func (e *Enforcer) describeAsSave(q *question, temp, final string) {
	save := e.decideSave(final)
	if save.Verdict != policy.Ask {
		return
	}
	ownAskers := len(save.Askers())
	save.Reason += "; it is being saved through " + quote.Single(path.Base(temp))
	save.Join(&q.decision.Decision)
	if len(save.Askers()) > ownAskers {
		save.Reason += ", which a further rule asks about"
	}
	q.Temporary = e.fromRoot(temp)
	q.op = &authz.Op{Kind: q.op.Kind}
	q.decision = save
}

// addClaims lists all that a yes would allow.
func (e *Enforcer) addClaims(q *question) {
	d := &q.decision
	for _, check := range append([]policy.Check{d.Check}, d.AlsoAsked...) {
		if claim := e.claimOf(q.op, check); !slices.Contains(q.Claims, claim) {
			q.Claims = append(q.Claims, claim)
		}
	}
	for _, check := range d.AlsoAsked {
		d.Reason += "; " + check.Op.Tool() + " on " + quote.Single(e.fromRoot(check.Path)) + " needs approval too"
	}
}

func (e *Enforcer) claimOf(op *authz.Op, check policy.Check) approval.Claim {
	claim := approval.Claim{Path: e.fromRoot(check.Path), Group: check.Op.Group(), Dir: check.Dir, Appends: check.Op == groups.Append}
	// A claim on content names no source, because a save's temp file has another name each time.
	if len(op.Moves) == 0 || claim.Group != groups.Move.Group() && !check.Dir {
		return claim
	}
	m := &op.Moves[0]
	if check.Path == m.From {
		claim.Other = e.fromRoot(m.To)
	} else {
		claim.Other = e.fromRoot(m.From)
	}
	return claim
}

// addAskers lists the rules and guards that a yes would satisfy. A yes to the policy's default is for one group.
func (q *question) addAskers() {
	for _, asker := range q.decision.Askers() {
		for _, claim := range q.Claims {
			key := asker
			if asker == defaultAsker {
				key += claim.Group
			}
			if !slices.Contains(q.Askers, key) {
				q.Askers = append(q.Askers, key)
			}
		}
	}
}

// finalPathOf gives the file for which op makes a temp file, or "".
func (e *Enforcer) finalPathOf(op *authz.Op, d *authz.Decision) string {
	if op.Kind == authz.Rename && e.isEditorBackup(&op.Moves[0]) {
		return op.Moves[0].From
	}
	if op.Kind != authz.Create || !d.Op.Changes() {
		return ""
	}
	return e.finalPathByName(d.Path)
}

// finalPathByName gives the file that a temp file is named after, or "".
func (e *Enforcer) finalPathByName(temp string) string {
	dir, name := vfs.Split(temp)
	final := tempname.Final(name, func(sibling string) bool {
		attr, err := e.tree.Stat(vfs.Join(dir, sibling))
		return err == nil && attr.IsRegular()
	})
	if final == "" {
		return ""
	}
	return vfs.Join(dir, final)
}

// isEditorBackup reports whether a rename moves a file's old content to a temp name, from where it is no easier to take away.
func (e *Enforcer) isEditorBackup(m *authz.Move) bool {
	a := e.Authorizer()
	isLooser := func(op groups.Op) bool { return a.FileVerdict(m.To, op) > a.FileVerdict(m.From, op) }
	return m.Replaces == nil && m.File.IsRegular() && e.finalPathByName(m.To) == m.From && !isLooser(groups.Delete) && !isLooser(groups.Move)
}

// decideSave decides giving a path new content. It denies "", and anything but a regular file.
func (e *Enforcer) decideSave(path string) authz.Decision {
	if path == "" {
		return authz.Decision{}
	}
	a := e.Authorizer()
	attr, err := e.tree.Stat(path)
	switch {
	case err != nil:
		return a.WithGuards(a.CheckFile(path, groups.Create))
	case attr.IsRegular():
		return a.WithGuards(a.CheckFile(path, groups.Edit))
	}
	return authz.Decision{}
}

// unapproved words the refusal of an ask.
func unapproved(d authz.Decision, outcome approval.Outcome) authz.Decision {
	d.RequestID = outcome.ID
	d.AnsweredBy = outcome.By
	d.NoAlternative = true
	next := "ask the user to run `sandboxfs approve " + outcome.ID + "` outside the sandbox, then try again"
	switch outcome.Kind {
	case approval.Refused:
		d.Verdict = policy.Deny
		d.Reason += ", and a person has said no"
		return d
	case approval.TimedOut:
		d.Reason += ", and nobody answered in time"
	case approval.Full:
		d.Reason += ", and too many requests have no answer yet"
		next = "ask the user to answer them in `sandboxfs watch`, then try again; it may take a minute until there is room"
	}
	if d.Alternative != "" {
		next += "; or " + d.Alternative
	}
	d.Alternative = next
	return d
}

// tooLateToAsk words an ask that comes up on a file that is open already.
func tooLateToAsk(d authz.Decision) authz.Decision {
	if d.Verdict == policy.Ask {
		d.Reason += ", which can be asked for only as a file is opened"
		d.Alternative = "open it again"
	}
	return d
}
