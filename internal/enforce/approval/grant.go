package approval

import (
	"cmp"
	"slices"
	"time"

	"github.com/sandboxfs/sandboxfs/groups"
)

const (
	// grantTTL is how long an unused approval stays valid.
	grantTTL = 10 * time.Minute
	// finishTTL is how long a spent approval still covers the operations that finish the save.
	finishTTL = time.Minute
	// maxTemporaries is how many temp files one save may create.
	maxTemporaries = 8
	// revokedTemporary replaces a name in grant.temporaries. It matches no path, but still counts towards maxTemporaries.
	revokedTemporary = "\x00"
)

// grant is an approval of one request. Queue.mu guards its fields, and callers of its methods hold that lock.
type grant struct {
	Ruling
	*request
	expires     time.Time
	temporaries []string // paths of the temp files that the save has created
	// backup is the temp file that holds the old content, if the save has renamed the original away.
	backup string
	// users are the processes that have used the grant.
	users []any
	// hasMoved is set once the rename of a request with PrecedesSave has been allowed.
	hasMoved bool
	// spent is set once the approved operation has been allowed.
	spent bool
}

// apply reports whether an operation is part of the approved save, and updates the grant to match.
func (g *grant) apply(q *Question, now time.Time) bool {
	if g.PrecedesSave && !g.hasMoved {
		return g.admitMove(q, now)
	}
	if g.PrecedesSave {
		// What is left is the new file, and only for the process that has moved the old one.
		return q.To == "" && slices.Contains(g.users, q.Process) && g.admit(q, now)
	}
	if q.To == "" {
		return g.admit(q, now)
	}
	// The operation is a rename. Its source belongs to the save if it is the original file or one of the temp files.
	final := g.Claims[0].Path
	movesOriginal := q.From == final && !g.spent
	ownSource := movesOriginal || slices.Contains(g.temporaries, q.From)
	if !ownSource {
		if i := slices.Index(g.temporaries, q.To); i >= 0 {
			g.temporaries[i] = revokedTemporary // the name may be about to hold an unrelated file
		}
		if q.To == q.Temporary {
			return false
		}
	}
	if !g.admit(q, now) {
		return false
	}
	oldContent := cmp.Or(g.backup, final)
	if q.From == oldContent && slices.Contains(g.temporaries, q.To) {
		g.backup = q.To
	}
	return true
}

// admitMove reports whether q is the approved rename. That does not spend the grant, as the save has yet to follow.
func (g *grant) admitMove(q *Question, now time.Time) bool {
	if !slices.Equal(q.Claims, g.Claims) {
		return false
	}
	g.hasMoved = true
	g.users = append(g.users, q.Process)
	g.expires = now.Add(finishTTL)
	return true
}

// admit reports whether the grant covers q's claims. It records a new temp file, and spends the grant on the approved operation.
func (g *grant) admit(q *Question, now time.Time) bool {
	// Claims on the save's own temp files need no further approval.
	claims := slices.DeleteFunc(slices.Clone(q.Claims), g.ownsTemporary)
	if len(claims) == 0 {
		return true
	}
	makesTemporary := q.Temporary != ""
	if makesTemporary && slices.Contains(g.temporaries, q.Temporary) {
		return true
	}
	knownProcess := slices.Contains(g.users, q.Process)
	if q.Finishing && knownProcess && isSubset(claims, g.Claims) {
		return true
	}
	// A spent grant still lets its users create temp files for its path, because a database opens its journal after the database.
	lateTemporary := knownProcess && makesTemporary
	if g.spent && !lateTemporary {
		return false
	}
	if makesTemporary {
		if len(g.temporaries) == maxTemporaries || !g.coversTemporary(q) {
			return false
		}
		g.temporaries = append(g.temporaries, q.Temporary)
	} else {
		if isOtherContent := g.Content != "" && g.Content != q.Content; isOtherContent || !isSubset(claims, g.Claims) {
			return false
		}
		g.spend(now)
	}
	if !knownProcess {
		g.users = append(g.users, q.Process)
	}
	return true
}

func (g *grant) spend(now time.Time) {
	g.spent = true
	g.expires = now.Add(finishTTL)
}

// ownsTemporary reports whether c is an operation on one of the save's temp files that needs no further approval.
// Reading a temp file does need approval, because another file may have been given its name.
func (g *grant) ownsTemporary(c Claim) bool {
	if c.Dir || c.Group == groups.Read.Group() {
		return false
	}
	final := g.Claims[0].Path
	if c.Path == final {
		return c.Other != "" && slices.Contains(g.temporaries, c.Other)
	}
	if !slices.Contains(g.temporaries, c.Path) {
		return false
	}
	// A temp file may be moved or linked only to the final path.
	if c.Other == final {
		return true
	}
	if c.Other != "" {
		return false
	}
	// The backup may be changed or removed only once the new content is in place. Otherwise approving an edit would approve a delete.
	return c.Path != g.backup || g.spent
}

// coversTemporary reports whether q's temp file is a step towards the request's path, and no further rule asks about it.
func (r *request) coversTemporary(q *Question) bool {
	return q.Claims[0] == r.Claims[0] && isSubset(q.Askers, r.Askers)
}
