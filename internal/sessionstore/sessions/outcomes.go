package sessions

import (
	"fmt"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// Outcome is the result of verifying one session, or the file as a whole if Session is "". Its texts are safe to print.
type Outcome struct {
	Session  string
	Verified bool
	Summary  string
	Notes    []string
}

// Outcomes returns at least one Outcome, or an error. The log is verified if all of them are.
func (v *Verification) Outcomes() (outcomes []Outcome, err error) {
	for _, c := range v.Chains {
		outcomes = append(outcomes, v.outcomeOf(c))
	}
	switch {
	case len(outcomes) > 0:
	case v.Wanted == "":
		outcomes = append(outcomes, Outcome{Summary: "it holds no record and no seal, so it was emptied or is not a log"})
	case v.Deleted > 0 && v.States[v.Wanted] != StateLive:
		return nil, fmt.Errorf("no line of session %s is left, and --log-keep has deleted the log's oldest parts; "+
			"verify a copy that has them", quote.Name(v.Wanted))
	case v.States[v.Wanted] == StateLive:
		return nil, fmt.Errorf("session %s is still running, and the log has no line of it to check; try again later", quote.Name(v.Wanted))
	default:
		outcomes = append(outcomes, Outcome{Session: v.Wanted, Summary: "the log has no line of it", Notes: v.whyUnclosed(v.Wanted)})
	}
	if v.Foreign.Count > 0 {
		outcomes = append(outcomes, Outcome{
			Summary: fmt.Sprintf("%s: a line is neither a record nor a seal (%d in all)", v.Foreign.First, v.Foreign.Count),
			Notes:   []string{"if the server's messages were captured with its log, leave them out with: grep -v '^sandboxfs: '"},
		})
	}
	return outcomes, nil
}

func (v *Verification) outcomeOf(c *audit.Chain) Outcome {
	o := Outcome{Session: c.Session}
	present := quote.Count(int(c.Last-c.Missing), "record")
	live := v.States[c.Session] == StateLive
	switch {
	case c.Fault != nil:
		o.Summary = fmt.Sprintf("%s: %s", c.Fault.At, c.Fault.What)
		if c.Signed > c.Missing {
			o.Notes = []string{"signatures vouch only for " + audit.Records(c.Missing+1, c.Signed)}
		}
		return o
	case c.Closed:
		o.Verified = true
		o.Summary = present + ", signed and closed"
	case v.Overdue[c.Session]:
		o.Summary = present + ", and still running, but a seal is overdue"
		o.Notes = []string{"its seals were removed, or its server cannot write; check that the disk has room"}
	case live:
		o.Verified = true
		o.Summary = present + " so far, and still running"
	default:
		o.Summary = "cut short after " + present + ", with no closing seal"
		o.Notes = v.whyUnclosed(c.Session)
	}
	if c.Signed < c.Last {
		o.Notes = append(o.Notes, "no signature covers "+audit.Records(c.Signed+1, c.Last))
	}
	if c.Headless {
		o.noteMissingStart(c)
	}
	return o
}

// noteMissingStart updates o for a chain whose first records are missing. That fails verification, unless a seal says that rotation deleted them.
func (o *Outcome) noteMissingStart(c *audit.Chain) {
	missing := "the beginning is missing"
	if c.Missing > 0 {
		missing += " (" + audit.Records(1, c.Missing) + ")"
	}
	if c.Rotated {
		o.Notes = append(o.Notes, missing+": --log-keep deleted it, as a seal confirms")
		return
	}
	o.Notes = append([]string{"the rest: " + o.Summary}, o.Notes...)
	o.Verified = false
	o.Summary = missing + ", and no seal says that --log-keep deleted it"
}

func (v *Verification) whyUnclosed(id string) []string {
	switch v.States[id] {
	case StateEnded:
		return []string{"the session has ended, so the last lines were removed or could not be written"}
	case StateCrashed:
		return []string{"its server was killed, so the log was never closed"}
	}
	return []string{"the last lines were removed, the server was killed, or this is a copy made while it ran"}
}
