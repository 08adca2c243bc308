package learn

import (
	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/policy"
)

const credentialGuard = "forbidden-path"

// withholds keeps a record out of the policy if the default preset refuses it, or if
// the session's own policy calls its path a credential. A run that went astray must not open those.
func (r *Run) withholds(record *audit.Record) bool {
	found := false
	for _, name := range []string{string(record.Path), string(record.To)} {
		if name == "" {
			continue
		}
		if d := r.preset(name, changes(record)); !d.Allowed() {
			r.withheld[name], found = d.Reason, true
		}
	}
	if !found && record.Verdict != "allow" && record.Guard == credentialGuard {
		r.credentials[string(record.Rule)], r.withheld[string(record.Path)], found = true, string(record.Reason), true
	}
	return found
}

func changes(record *audit.Record) bool {
	switch record.Op {
	case "open":
		return record.Flags.Has(audit.Edits | audit.Appends)
	case "readdir", "getxattr", "copy_file_range":
		return false
	}
	return true
}

func (r *Run) preset(path string, changing bool) policy.Decision {
	check := policy.Check{Path: path, Op: groups.Read}
	// The preset protects a repository only if it is there at the start.
	if git := r.root.children[".git"]; changing && path != ".git" && (git == nil || !git.fresh) {
		check.Op = groups.Edit
	}
	return r.ground.Preset(check)
}
