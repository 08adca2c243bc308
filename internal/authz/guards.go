package authz

import (
	"io"
	"sync"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// evaluation puts the events of one operation to the guards that look past its paths.
type evaluation struct {
	*Authorizer
	kind    Kind
	handles Handles
	// decision is the strictest so far.
	decision Decision
	// opened are the files that the guards have asked for during the present event.
	opened []io.Closer
}

// runGuards goes on from d, the decision on op's paths.
func (a *Authorizer) runGuards(op *Op, d Decision) Decision {
	isSettled := d.Verdict == policy.Deny && (!a.IsExhaustive || d.Hidden)
	// An audit-only session carries out a rename that would get EXDEV, so no later operation tells the guards of it.
	isRedirected := d.IsRedirect() && (!a.IsExhaustive || op.Kind != Rename)
	if isSettled || isRedirected || !a.Pipeline.Reviews() || !guard.Reviewed(d.Op) {
		return d
	}
	e := evaluation{Authorizer: a, kind: op.Kind, handles: op.Handles, decision: d}
	switch {
	case op.Kind == Link:
		e.evaluateLink(op.Moves[0])
	case op.Kind == Rename:
		for _, m := range op.Moves {
			if !e.evaluateMove(m, byItself) && !a.IsExhaustive {
				break
			}
		}
	case op.Kind == Open:
		e.evaluateOpen(op)
	case op.Kind == Create:
		e.evaluate(&guard.Event{Check: d.Check})
	case d.IsPartOfCreate:
		e.evaluate(&guard.Event{Check: d.Check, Carried: true}) // so that it is not counted as a second file
	default:
		e.evaluate(e.eventFor(d.Check))
	}
	return e.decision
}

// DecideTransfer puts a read, a write or a finished save on an open file to the guards.
func (a *Authorizer) DecideTransfer(kind Kind, event *guard.Event) Decision {
	e := evaluation{Authorizer: a, kind: kind, decision: Allow(event.Path, event.Op)}
	e.evaluate(event)
	return e.decision
}

// DecideConnection puts a connection out of the sandbox to the guards.
func (a *Authorizer) DecideConnection(to guard.Destination) Decision {
	verdict, signals := a.Pipeline.Connect(to)
	d := Decision{Decision: verdict}
	d.AddSignals(signals)
	return d
}

// evaluate reports whether nothing has been denied so far.
func (e *evaluation) evaluate(event *guard.Event) bool {
	event.Call = e.kind.String()
	verdict, signals := e.Pipeline.Review(event)
	e.closeFiles()
	e.decision.AddSignals(signals)
	if event.Stage != guard.Save {
		e.decision.Events = append(e.decision.Events, event)
	}
	e.decision.Merge(event, verdict)
	return e.decision.Verdict != policy.Deny
}

func (e *evaluation) closeFiles() {
	for _, file := range e.opened {
		_ = file.Close() // only read
	}
	e.opened = nil
}

// eventFor describes a check on whatever is at its path now.
func (e *evaluation) eventFor(c policy.Check) *guard.Event {
	file, _ := e.TreeOf(c.Path).Stat(c.Path) // if nothing is there, the event has no content
	return e.eventOn(c, &file)
}

func (e *evaluation) eventOn(c policy.Check, file *vfs.Attr) *guard.Event {
	event := &guard.Event{Check: c, Call: e.kind.String()}
	if file.IsRegular() {
		event.File = e.contentOf(c.Path)
	}
	return event
}

// contentOf opens a file only when a guard wants it.
func (e *evaluation) contentOf(path string) func() (*io.SectionReader, error) {
	return func() (*io.SectionReader, error) {
		file, size, err := e.TreeOf(path).OpenContent(path)
		if err != nil {
			return nil, err
		}
		e.opened = append(e.opened, file)
		return io.NewSectionReader(file, 0, size), nil
	}
}

func (e *evaluation) evaluateOpen(op *Op) {
	use := func(use groups.Op) {
		e.evaluate(&guard.Event{Check: policy.Check{Path: op.Path, Op: use}, File: e.contentOf(op.Path)})
	}
	if op.Access.Edit {
		use(groups.Edit)
	} else if op.Access.Append {
		use(groups.Append)
	}
	if op.Access.Read {
		use(groups.Read)
	}
}

// evaluateLink refuses a second name through which a file could be written unseen.
func (e *evaluation) evaluateLink(m Move) {
	event := e.eventOn(policy.Check{Path: m.From, Op: groups.Link}, &m.File)
	event.To = m.To
	if !e.evaluate(event) || !m.File.IsRegular() {
		return
	}
	if e.Pipeline.HasStricterContentGuards(m.From, m.To) || e.Pipeline.HasStricterContentGuards(m.To, m.From) {
		e.decision.Merge(event, policy.Decision{Guard: selfProtection, Reason: "the guards would not treat its two names alike", Alternative: "copy it"})
		return
	}
	m.IsOwnTemp = true // the content is as new under that name as a copy's would be
	e.evaluateContent(m, event)
}

// moveCause says why a file gets another path.
type moveCause bool

const (
	byItself moveCause = false
	withDir  moveCause = true
)

// evaluateMove covers a rename, and whatever it carries to where the guards treat that differently.
func (e *evaluation) evaluateMove(m Move, cause moveCause) bool {
	move := e.eventOn(policy.Check{Path: m.From, Op: groups.Move, Dir: m.File.IsDir()}, &m.File)
	move.To = m.To
	move.Carried = cause == withDir
	move.Exchanged = m.IsExchange
	move.Alias = sync.OnceValue(func() string { return e.aliasOf(&m) })
	// A temp file that replaces a file is a save and no move, unless it brings another name along.
	isOnlySave := m.IsOwnTemp && m.IsSave() && move.Alias() == ""
	if !isOnlySave && !e.evaluate(move) {
		return false
	}
	if m.Replaces != nil && !m.IsExchange && !e.evaluateReplaced(m) {
		return false
	}
	if m.File.IsDir() {
		return e.evaluateCarried(m)
	}
	return !m.File.IsRegular() || e.evaluateContent(m, move)
}

func (e *evaluation) evaluateReplaced(m Move) bool {
	check := policy.Check{Path: m.To, Op: groups.Delete, Dir: m.Replaces.IsDir()}
	if m.IsSave() {
		check.Op = groups.Edit
	}
	if !e.evaluate(e.eventOn(check, m.Replaces)) {
		return false
	}
	// The guards must count the end of the replaced file before the arrival of the moved one.
	if events, n := e.decision.Events, len(e.decision.Events); n > 1 && !m.IsOwnTemp {
		events[n-2], events[n-1] = events[n-1], events[n-2]
	}
	return true
}

// aliasOf says how a moving file can be written under another name, or gives "".
func (e *evaluation) aliasOf(m *Move) string {
	if !m.File.IsDir() && m.File.Nlink > 1 {
		return "it has another hard link"
	}
	found, mayBeClosed := e.handles.WritersElsewhere(m.File.FileID, m.From)
	if !found {
		return ""
	}
	e.decision.AwaitsClose = e.decision.AwaitsClose || mayBeClosed
	return "it is open under another name"
}

// evaluateContent puts a file's content to the guards of its new name. naming is the event that gives it that name.
func (e *evaluation) evaluateContent(m Move, naming *guard.Event) bool {
	event := &guard.Event{Check: policy.Check{Path: m.To, Op: groups.Create}, Stage: guard.Save, Carried: naming.Carried, File: e.contentOf(m.From)}
	if naming.Alias != nil && e.Pipeline.HasStricterContentGuards(m.To, m.From) && naming.Alias() != "" {
		e.decision.Merge(event, policy.Decision{
			Guard:       selfProtection,
			Reason:      naming.Alias() + ", which would get round the guards of its new name",
			Alternative: "copy it, and delete the original",
		})
		return false
	}
	if e.Pipeline.Needs(m.To)&guard.Content == 0 {
		return true
	}
	event.Write = &guard.PendingWrite{From: m.From, Temporary: m.IsOwnTemp, Unreadable: !e.IsFullyReadable(m.To)}
	switch {
	case m.IsSave():
		event.Op = groups.Edit
		event.Write.Earlier = e.contentOf(m.To)
	case m.Unlinked != nil:
		event.Write.Earlier = m.Unlinked
	default:
		event.Write.Siblings = e.SiblingsNamedLike(m.To)
	}
	return e.evaluate(event)
}

func (e *evaluation) evaluateCarried(m Move) bool {
	if e.Pipeline.SameBeneath(m.From, m.To) {
		return true
	}
	var statErr error
	goesOn := true
	err := e.Tree.ReadDir(m.From, func(entry vfs.Entry) bool {
		inner := Move{From: vfs.Join(m.From, entry.Name), To: vfs.Join(m.To, entry.Name)}
		inner.File, statErr = e.Tree.Stat(inner.From)
		goesOn = statErr == nil && e.evaluateMove(inner, withDir)
		return goesOn
	})
	if err == nil {
		err = statErr
	}
	if err != nil {
		e.decision = e.decision.And(uncheckable(err.Error(), syscall.EACCES).withCheck(e.decision.Path, e.decision.Op))
	}
	return goesOn && err == nil
}
