package guard

import (
	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/policy"
)

// guard is one step of the pipeline.
type guard interface {
	// info declares what the guard does and needs. It is called when a pipeline is built.
	info() info
	// check decides by path and operation alone. It has no side effects.
	check(policy.Check) policy.Decision
	// patterns returns the rules by which check tells paths apart.
	patterns() []*policy.Rules
}

// info is all that the pipeline knows about a guard. The zero value describes a guard that only decides by path.
// A guard takes on a further role by putting itself in that role's field, so the compiler checks that it has the methods.
type info struct {
	// offMount means that the guard is never asked about filesystem operations.
	offMount bool
	// opaque means that check depends on more than patterns, so nothing can be proved from the patterns.
	opaque bool
	// inspectsIO means that the guard must see the reads or writes of some files.
	inspectsIO bool
	// judgesContent means that the guard's objections to an event are about the content being written.
	judgesContent bool
	// network is the guard's part in network policy, which NetworkGuards reports.
	network networkRole
	// listsPrivate, if set, reports whether a trusted policy lists a destination's private address.
	listsPrivate func(Destination) bool
	// credentials is set by the guard that applies the default list of credential files.
	credentials *credentialList

	reviewer        reviewer
	counter         counter    // only for a guard that is also a reviewer
	readFilter      readFilter // only for a guard that is also a reviewer
	callJudge       callJudge
	connectionJudge connectionJudge

	// noteSearch, if set, is told of each file that sandboxfs grep looks into. The pipeline holds SessionState.mu meanwhile.
	noteSearch func(path string)

	// summary, if set, says in a few words what the guard does.
	summary func() string
	// effect, if set, describes one element of patterns, in place of its rules' own description.
	effect func(*policy.Rules) string
}

// decidesByPath reports whether the guard's verdict on the mount comes from check.
func (i *info) decidesByPath() bool { return !i.offMount && i.reviewer == nil }

type networkRole uint8

const (
	_             networkRole = iota
	listsHosts                // the guard says which hosts may be reached
	restrictsFlow             // the guard narrows those hosts according to what the session has read
)

// reviewer judges events, by their content or by what the session has done before.
type reviewer interface {
	// review has no side effects. An error denies the event.
	review(*Event) (policy.Decision, error)
	// needs says what the guard must see of the file at path.
	needs(path string) Needs
	// indexes returns the patterns by which review tells paths apart.
	indexes() []*index.Index
}

// counter is told of each event that goes ahead.
// The pipeline holds SessionState.mu while it calls a counter's count, review or judgeConnection.
type counter interface {
	count(*Event)
}

// readFilter may withhold part of a file from a reader.
type readFilter interface {
	// filters reports whether reads of path are filtered.
	filters(path string) bool
	// mask overwrites the bytes of data that must not be shown.
	mask(event *Event, data []byte) error
}

// callJudge judges a harness's tool calls, without side effects.
type callJudge interface {
	judgeCall(*Call) policy.Decision
}

// connectionJudge judges network connections, without side effects.
type connectionJudge interface {
	judgeConnection(Destination) policy.Decision
}

// nonFSGuard is embedded by a guard that is off the mount. It allows every path.
type nonFSGuard struct{}

func (nonFSGuard) check(policy.Check) policy.Decision { return allow }
func (nonFSGuard) patterns() []*policy.Rules          { return nil }

// baseReviewer is embedded by a reviewer. It allows every path, and needs no reads or writes.
type baseReviewer struct{}

func (baseReviewer) check(policy.Check) policy.Decision { return allow }
func (baseReviewer) patterns() []*policy.Rules          { return nil }
func (baseReviewer) needs(string) Needs                 { return 0 }
func (baseReviewer) indexes() []*index.Index            { return nil }
