// Package policy loads and validates policies, and decides one check against
// their rules. Deciding is pure: it touches no file and knows nothing of FUSE.
package policy

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
)

// Verdict is an answer to a check. Verdicts are ordered from the strictest, and
// the zero value denies.
type Verdict uint8

// The verdicts.
const (
	Deny Verdict = iota
	Ask
	Allow
)

func (v Verdict) String() string { return [...]string{"deny", "ask", "allow"}[v] }

// Check is one operation on one path.
type Check struct {
	// Path is clean and relative to the root, which is ".".
	Path string
	Op   groups.Op
	// Dir says that the path is a folder, which may have to be traversed to reach an allowed path.
	Dir bool
	// IsPublic says that the sandbox sees only what git has stored for the path, or what it has written there itself.
	// The default list of credentials does not cover such a file.
	IsPublic bool
	// IsDisposable says that the session has made the path, or that it lies in a generated folder. The no-delete preset does not cover it.
	IsDisposable bool
}

// Decision is a verdict, with the rule or guard that gave it and the reason.
type Decision struct {
	Verdict Verdict
	// Hidden means that the path must look absent, and no process in the sandbox may learn why.
	Hidden bool
	// Failed means that the operation is refused because the guard failed to give a verdict.
	Failed bool
	// IsAboutContent means that a guard refuses what is written, and not how much or where. Such a write is rolled back.
	IsAboutContent bool
	// Guard is set by the pipeline.
	Guard string
	// Rule is the pattern that decided, RuleID its rule's id, and Source that rule's
	// file and line. They are empty where the default decided.
	Rule, RuleID, Source string
	// Reason is empty for an allow. Alternative is only ever the rule's own text.
	Reason, Alternative string
	// otherAskers lists the other rules and guards that also ask for approval. Each entry ends with a zero byte.
	otherAskers string
}

// Askers returns an identifier for each rule or guard that asks for approval: those that Join added, and then the one
// that d names.
func (d *Decision) Askers() []string {
	return strings.Split(d.otherAskers+d.asker(), "\x00")
}

func (d *Decision) asker() string {
	return strconv.Quote(d.Source) + strconv.Quote(d.Rule) + strconv.Quote(d.RuleID)
}

// Join records that other also asks for approval, so that an answer given for one rule is not reused for the other. It
// does nothing unless both verdicts are Ask.
func (d *Decision) Join(other *Decision) {
	if d.Verdict != Ask || other.Verdict != Ask {
		return
	}
	for _, asker := range other.Askers() {
		if !slices.Contains(d.Askers(), asker) {
			d.otherAskers += asker + "\x00"
		}
	}
}

// Allowed reports whether the operation may go ahead without asking anyone.
func (d *Decision) Allowed() bool { return d.Verdict == Allow }
