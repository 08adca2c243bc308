package enforce

import (
	"slices"
	"sync"

	"github.com/sandboxfs/sandboxfs/internal/audit"
)

// maxRecentDenials is how many different refusals the sandbox can look back on. The log has them all.
const maxRecentDenials = 200

// recentDenials holds the latest refusals that the sandbox may know of.
type recentDenials struct {
	mu      sync.Mutex // guards all below
	records []audit.Record
	// undrained is how many of the last records came after the last DrainDenials.
	undrained int
	// hasOverflowed says that such a record has been dropped for lack of room.
	hasOverflowed bool
}

func (r *recentDenials) add(record audit.Record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := len(r.records) - r.undrained; i < len(r.records); i++ {
		if isRepeat(&r.records[i], &record) {
			record.Count = r.records[i].Count + 1
			r.records = append(slices.Delete(r.records, i, i+1), record)
			return
		}
	}
	if r.undrained == maxRecentDenials && !isHookReply(r.records[0]) {
		r.hasOverflowed = true
	}
	dropped := max(len(r.records)-maxRecentDenials+1, 0)
	r.records = append(r.records[dropped:], record)
	r.undrained = min(r.undrained+1, maxRecentDenials)
}

func isRepeat(a, b *audit.Record) bool {
	return a.Path == b.Path && a.Host == b.Host && a.Call == b.Call && a.Tool == b.Tool && a.Reason == b.Reason
}

// isHookReply reports whether the agent got a refusal as the hook's reply, and so knows of it.
func isHookReply(record audit.Record) bool { return record.Call != "" }

// drainLooks keeps the reads and lookups that have been refused so far from DrainDenials. RecentDenials still gives them.
func (r *recentDenials) drainLooks() {
	r.mu.Lock()
	defer r.mu.Unlock()
	drained := r.records[:len(r.records)-r.undrained]
	var undrained []audit.Record
	for _, record := range slices.Clone(r.records[len(drained):]) {
		if record.IsLook() {
			drained = append(drained, record)
		} else {
			undrained = append(undrained, record)
		}
	}
	r.records = slices.Concat(drained, undrained)
	r.undrained = len(undrained)
	r.hasOverflowed = r.hasOverflowed && len(undrained) > 0
}

// RecentDenials gives the latest refusals, oldest first.
func (e *Enforcer) RecentDenials() []audit.Record {
	e.denials.mu.Lock()
	defer e.denials.mu.Unlock()
	return slices.Clone(e.denials.records)
}

// DrainDenials gives the refusals since it was last called, and whether there were more than are kept.
func (e *Enforcer) DrainDenials() (records []audit.Record, hasOverflowed bool) {
	r := &e.denials
	r.mu.Lock()
	defer r.mu.Unlock()
	records = slices.Clone(r.records[len(r.records)-r.undrained:])
	hasOverflowed = r.hasOverflowed
	r.undrained = 0
	r.hasOverflowed = false
	return slices.DeleteFunc(records, isHookReply), hasOverflowed
}
