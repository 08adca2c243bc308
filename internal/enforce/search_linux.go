package enforce

import (
	"fmt"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// maxUnreadableSearches is how often a session may search files that it may not read. Each search tests one guess at their content.
const maxUnreadableSearches = 100

// AuthorizeUnreadableSearch counts and logs the search that d describes. It gives a refusal if that must not go ahead.
func (e *Enforcer) AuthorizeUnreadableSearch(c vfs.Caller, d authz.Decision) *audit.Record {
	if e.unreadableSearches.Add(1) > maxUnreadableSearches {
		e.unreadableSearches.Store(maxUnreadableSearches)
		d.Reason += fmt.Sprintf(", and this session has used all its %d searches of such files", maxUnreadableSearches)
		d.Alternative = "name only files that may be read, or ask the user"
	} else {
		record := e.recordOf(&authz.Op{Kind: authz.Search}, &d, e.processes.Identify(c.TID))
		err := e.log.Append(&record)
		if err == nil {
			return nil
		}
		d.Reason = cannotRecord + err.Error()
	}
	d.Verdict = policy.Deny
	return new(e.RecordDenial(c, authz.Search, d))
}
