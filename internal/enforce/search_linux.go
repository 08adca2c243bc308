package enforce

import (
	"fmt"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// maxBlindSearches is how often a session may search files that it may not read. Each search tests one guess at their content.
const maxBlindSearches = 100

// AuthorizeBlindSearch counts and logs the search that d describes. It gives a refusal if that must not go ahead.
func (e *Enforcer) AuthorizeBlindSearch(c vfs.Caller, d authz.Decision) *audit.Record {
	if e.blindSearches.Add(1) > maxBlindSearches {
		e.blindSearches.Store(maxBlindSearches)
		d.Reason += fmt.Sprintf(", and this session has used all its %d searches of such files", maxBlindSearches)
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
