package audit

import (
	"cmp"
	"strings"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

const version = 1

// Record is one decision.
type Record struct {
	V            int        `json:"v"`
	Seq          uint64     `json:"seq"` // from 1, within the session
	Time         time.Time  `json:"time"`
	Session      string     `json:"session"`
	Verdict      string     `json:"verdict"` // Allow, Ask or Deny
	Op           string     `json:"op"`
	Group        string     `json:"group"`
	Tool         string     `json:"tool"`
	Path         quote.Text `json:"path"`
	To           quote.Text `json:"to"`   // the destination of a rename or link
	Host         quote.Text `json:"host"` // the host and port of a connection
	Call         quote.Text `json:"call"` // a harness's name for the tool that it was about to run
	Guard        string     `json:"guard"`
	Rule         quote.Text `json:"rule"`
	RuleID       quote.Text `json:"rule_id"`
	Source       quote.Text `json:"source"`
	Reason       quote.Text `json:"reason"`
	Alternative  quote.Text `json:"alternative"`
	Hidden       bool       `json:"hidden"`
	Failed       bool       `json:"error"`          // the guard failed, and gave no verdict
	Irreversible bool       `json:"not_reversible"` // history could not save what the preceding change replaced
	Held         bool       `json:"held"`           // the change to Path waits for a person to accept it
	Folded       bool       `json:"folded"`         // the change was somewhere beneath Path
	Evidence     Evidence   `json:"evidence"`
	Request      string     `json:"request"` // the id under which a person was asked
	Event        string     `json:"event"`   // what happened to that request; a record with an event is not of an operation
	By           quote.Text `json:"by"`      // who answered it
	PID          int        `json:"pid"`
	Command      quote.Text `json:"command"`
	Policy       string     `json:"policy"`
	Labels       Labels     `json:"labels"`
	Count        int        `json:"count"`    // how many repeats this record stands for; without it, one decision
	Enforced     *bool      `json:"enforced"` // false if the operation went ahead despite the verdict
	Flags        Flags      `json:"flags"`    // only in an audit-only session
}

// HeldAdvice tells an agent what a hold means for it.
const HeldAdvice = "it works in the sandbox, so carry on; it reaches the host once the user runs `sandboxfs accept` outside"

// Line returns a refusal or a hold as the one line that a person or an agent is shown.
func (r *Record) Line() string {
	if r.Held {
		return quote.Line("sandboxfs: the change to " + quote.Single(string(r.Path)) + " is held: " + string(r.Reason) + " — " + HeldAdvice)
	}
	line := "sandboxfs: policy denied " + r.Subject() + ": " + string(r.Reason)
	if r.Alternative != "" {
		line += " — alternative: " + string(r.Alternative)
	}
	return quote.Line(line)
}

// Subject says what was done to what, as in: delete on 'a.csv'.
func (r *Record) Subject() string {
	switch {
	case r.Host != "":
		return r.Op + " to " + quote.Single(string(r.Host))
	case r.Path == "" && r.Call != "":
		return "the call of " + quote.Single(string(r.Call))
	}
	return cmp.Or(r.Tool, r.Op) + " on " + quote.Single(string(r.Path))
}

// Refused reports whether the operation was stopped, and so changed nothing.
func (r *Record) Refused() bool {
	return r.Verdict != Allow && r.Event == "" && (r.Enforced == nil || *r.Enforced)
}

// IsRoutine reports whether the record is of an operation on a path that was simply allowed, with nothing more to say.
func (r *Record) IsRoutine() bool {
	isRemarked := r.Event != "" || r.Request != "" || r.Irreversible || r.Held || r.Evidence != ""
	return r.Verdict == Allow && r.Path != "" && !isRemarked
}

// IsRemoval reports whether the operation is an unlink or an rmdir.
func (r *Record) IsRemoval() bool { return r.Op == OpUnlink || r.Op == OpRmdir }

// IrreversiblePrefix starts the reason in a record of a change that history could not keep.
const IrreversiblePrefix = "not reversible: "

// IsChange reports whether the operation would change the tree.
func (r *Record) IsChange() bool {
	return r.Event == "" && (r.To != "" || strings.HasPrefix(r.Group, "mutate-"))
}
