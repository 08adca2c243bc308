package approval

import (
	"cmp"
	"path"
	"slices"
	"time"

	"github.com/sandboxfs/sandboxfs/groups"
)

const (
	// grantTime is how long an approval waits to be used, and finishTime how long its process may go on after that.
	grantTime  = 10 * time.Minute
	finishTime = time.Minute
	// maxTemporaries is how many names one save may make on its way.
	maxTemporaries = 8
	// disowned is no path, and still counts as one of them.
	disowned = "\x00"
)

// grant is an approval of one request.
type grant struct {
	Ruling
	*request
	expires     time.Time
	temporaries []string
	// aside is the temporary that holds the old content, where the save has moved that out of the way.
	aside string
	// users are the processes that have acted under it.
	users []any
	spent bool
}

// covers lets an operation through if it is part of the approved save, and notes that it has.
func (g *grant) covers(q *Question, now time.Time) bool {
	if q.To == "" {
		return g.takes(q, now)
	}
	ownSource := q.From == g.Claims[0].Path && !g.spent || slices.Contains(g.temporaries, q.From)
	if i := slices.Index(g.temporaries, q.To); i >= 0 && !ownSource {
		g.temporaries[i] = disowned // the name may be about to hold another file
	}
	if q.To == q.Temporary && !ownSource || !g.takes(q, now) {
		return false
	} else if q.From == cmp.Or(g.aside, g.Claims[0].Path) && slices.Contains(g.temporaries, q.To) {
		g.aside = q.To
	}
	return true
}

func (g *grant) takes(q *Question, now time.Time) bool {
	claims := slices.DeleteFunc(slices.Clone(q.Claims), g.ownsTemporary)
	known := slices.Contains(g.users, q.Process)
	switch {
	case len(claims) == 0, q.Temporary != "" && slices.Contains(g.temporaries, q.Temporary):
		return true
	case q.Finishing && known && within(claims, g.Claims):
		return true
	case g.spent && (!known || q.Temporary == "" || q.Nameless): // a database's journal comes after the database
		return false
	case q.Temporary != "":
		if len(g.temporaries) == maxTemporaries || !g.leadsHere(q) {
			return false
		}
		if g.temporaries = append(g.temporaries, q.Temporary); g.Nameless {
			g.spend(now)
		}
	case g.Nameless || !within(claims, g.Claims):
		return false
	default:
		g.spend(now)
	}
	if !known {
		g.users = append(g.users, q.Process)
	}
	return true
}

func (g *grant) spend(now time.Time) { g.spent, g.expires = true, now.Add(finishTime) }

// ownsTemporary is false of reading one, as another file may have been given its name, and of moving it anywhere but into place.
// The old content may go only once the new has landed, or a yes to an edit would be one to a delete.
func (g *grant) ownsTemporary(c Claim) bool {
	switch final := g.Claims[0].Path; {
	case c.Dir || c.Group == groups.Read.Group():
		return false
	case c.Path == final:
		return c.Other != "" && slices.Contains(g.temporaries, c.Other)
	default:
		return slices.Contains(g.temporaries, c.Path) && (c.Other == final || c.Other == "" && (c.Path != g.aside || g.spent))
	}
}

// leadsHere reports whether a temporary is on the way to the request's path, and no further rule asks about it.
func (r *request) leadsHere(q *Question) bool {
	wanted, held := q.Claims[0], r.Claims[0]
	if q.Nameless {
		wanted.Path, held.Path = path.Dir(wanted.Path), path.Dir(held.Path)
	}
	return wanted == held && within(q.Askers, r.Askers)
}
