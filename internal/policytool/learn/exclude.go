package learn

import (
	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/policy"
)

// exclude reports whether a record must be left out of the policy, and stores the reason. That is so if the default
// preset refuses the operation, or if the session's own policy treats its path as a credential. A run that misbehaved
// must not open up those paths.
func (r *Run) exclude(record *audit.Record) bool {
	decide := r.presetOnRead
	if changes(record) {
		decide = r.presetOnChange
	}
	found := false
	for _, name := range []string{string(record.Path), string(record.To)} {
		if name == "" {
			continue
		}
		if d := decide(name); !d.Allowed() {
			r.excluded[name] = d.Reason
			found = true
		}
	}
	if !found && record.Verdict != audit.Allow && record.Guard == guard.ForbiddenPathName {
		r.credentials[string(record.Rule)] = true
		r.excluded[string(record.Path)] = string(record.Reason)
		found = true
	}
	return found
}

func changes(record *audit.Record) bool {
	switch record.Op {
	case audit.OpOpen:
		return record.Flags.Has(audit.Edits | audit.Appends)
	case audit.OpReadDir, audit.OpGetXattr, audit.OpCopyFileRange:
		return false
	}
	return true
}

// presetOnRead returns the default preset's decision on reading path.
func (r *Run) presetOnRead(path string) policy.Decision {
	return r.ground.Preset(policy.Check{Path: path, Op: groups.Read})
}

// presetOnChange returns the default preset's decision on changing path.
func (r *Run) presetOnChange(path string) policy.Decision {
	// The preset protects a repository from changes only if the repository exists when the session starts.
	git := r.root.children[".git"]
	createdByRun := git != nil && git.fresh
	if path == ".git" || createdByRun {
		return r.presetOnRead(path)
	}
	return r.ground.Preset(policy.Check{Path: path, Op: groups.Edit})
}
