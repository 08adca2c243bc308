package authz

import (
	"slices"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/policy"
)

// selfProtection is named as the guard where sandboxfs itself refuses.
const selfProtection = "self-protection"

// Decision is the verdict on an operation, and the check that settled it. The zero Decision denies.
type Decision struct {
	policy.Check
	policy.Decision
	// Errno is what a refused caller gets, if not the usual error.
	Errno syscall.Errno
	// NoAlternative says that none is to be looked for. The usual ones answer a plain rule.
	NoAlternative bool
	// AwaitsClose says that the verdict rests on a handle that may be closed already, so a later try may get another.
	AwaitsClose bool
	// IsPartOfCreate marks a change to a temp file's metadata, which the record of its creation covers.
	IsPartOfCreate bool
	// isOwnTempDelete marks a delete that is allowed only because the caller has just created the file.
	isOwnTempDelete bool
	// AlsoAsked are the further checks of an ask that need approval too.
	AlsoAsked []policy.Check
	// Evidence is what other guards than the deciding one have said.
	Evidence []audit.Finding
	// Events are to be counted by the guards if the operation goes ahead.
	Events []*guard.Event

	// The enforcer sets the rest.

	// IsWaived says that the operation goes ahead whatever the verdict is.
	IsWaived bool
	// RequestID is the id under which a person was asked, and AnsweredBy says who answered.
	RequestID, AnsweredBy string
}

// Allow allows op on path, by no rule.
func Allow(path string, op groups.Op) Decision {
	return Decision{Check: policy.Check{Path: path, Op: op}, Decision: policy.Decision{Verdict: policy.Allow}}
}

// HardDeny refuses what no policy can allow.
func HardDeny(path string, op groups.Op, errno syscall.Errno, reason string) Decision {
	d := Decision{Check: policy.Check{Path: path, Op: op}, Errno: errno}
	d.Guard = selfProtection
	return d.Deny(reason)
}

// GoesAhead reports whether the operation is carried out.
func (d *Decision) GoesAhead() bool { return d.Allowed() || d.IsWaived }

// IsRedirect reports whether Errno only sends the program another way, which is decided in turn.
// After EXDEV mv goes file by file, and after EEXIST or ESTALE a file is opened instead of created.
func (d *Decision) IsRedirect() bool {
	return d.Errno == syscall.EXDEV || d.Errno == syscall.EEXIST || d.Errno == syscall.ESTALE
}

// RefusalErrno is the error of a refused caller.
func (d *Decision) RefusalErrno() syscall.Errno {
	switch {
	case d.Errno != 0:
		return d.Errno
	case d.Hidden:
		return syscall.ENOENT
	}
	return syscall.EACCES
}

// Deny turns d into a refusal. The rule's own reason, if any, follows the given one.
func (d Decision) Deny(reason string) Decision {
	if d.Reason != "" {
		reason += " (" + d.Reason + ")"
	}
	d.Verdict = policy.Deny
	d.Reason = reason
	d.Alternative = ""
	d.NoAlternative = true
	return d
}

// WithoutAsk turns an ask into an allow.
func (d Decision) WithoutAsk() Decision {
	if d.Verdict == policy.Ask {
		d.Verdict = policy.Allow
		d.Reason = ""
		d.Alternative = ""
	}
	return d
}

// withCheck makes a decision on a part of an operation stand for the whole.
func (d Decision) withCheck(path string, op groups.Op) Decision {
	d.Path = path
	d.Op = op
	d.AlsoAsked = nil
	return d
}

// And decides an operation that needs both: it gives the stricter, and of two alike d.
func (d Decision) And(other Decision) Decision {
	if other.Verdict < d.Verdict {
		return other
	}
	if other.Verdict == policy.Ask && d.Verdict == policy.Ask {
		d.Join(&other.Decision)
		d.addAsked(other.Check)
		d.addAsked(other.AlsoAsked...)
	}
	return d
}

// addAsked makes sure that a person is shown all that a yes would allow.
func (d *Decision) addAsked(checks ...policy.Check) {
	for _, c := range checks {
		isSame := func(known policy.Check) bool { return known.Path == c.Path && known.Op.Group() == c.Op.Group() }
		if !isSame(d.Check) && !slices.ContainsFunc(d.AlsoAsked, isSame) {
			d.AlsoAsked = append(slices.Clip(d.AlsoAsked), c)
		}
	}
}

// Merge takes in the guards' verdict on one event. It can only make d stricter.
func (d *Decision) Merge(event *guard.Event, verdict policy.Decision) {
	if verdict.Verdict == policy.Ask && d.Verdict == policy.Ask {
		d.AddFinding(FindingOf(&verdict))
		d.Join(&verdict)
		if !event.Carried {
			d.addAsked(event.Check)
		}
	}
	if verdict.Verdict >= d.Verdict {
		return
	}
	if d.Verdict == policy.Ask {
		d.AddFinding(FindingOf(&d.Decision))
	}
	d.Decision = verdict
	d.NoAlternative = true
	d.Errno = syscall.EACCES
	if event.Carried {
		d.Reason = "for something inside it, " + verdict.Reason
	} else {
		d.Check = event.Check
	}
}
