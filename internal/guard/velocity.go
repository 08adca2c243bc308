package guard

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/clock"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/policy"
)

func init() {
	register(kind{
		name:  "velocity",
		order: 150,
		keys:  append(groups.All.Names(), "skip_paths"),
		build: newVelocity,
	})
}

// maxBurst bounds a limit, as the time of each operation within its window is remembered.
const maxBurst = 1_000_000

// velocity limits how many operations of a group or tool may happen within a time window.
type velocity struct {
	baseReviewer
	limits  []limit
	skipped paths
	clock   clock.Clock
}

func (g *velocity) info() info {
	return info{reviewer: g, counter: g, summary: g.summary}
}

type limit struct {
	name   groups.Set
	max    int
	window time.Duration
	source string
	// times are those of the latest operations, oldest first. SessionState.mu guards them.
	times *[]time.Time
}

func newVelocity(s *settings) guard {
	g := &velocity{skipped: s.skipped(), clock: clock.OrSystem(s.session.Clock)}
	for _, name := range groups.All.Names() {
		var l limit
		for _, v := range s.all(name) {
			fields := s.fields(v, "max", "window")
			if !fields["max"].Given() || !fields["window"].Given() {
				s.fail(v.Errorf("a limit needs a max and a window, as in {max: 500, window: 1m}"))
				return g
			}
			l = limit{
				name:   s.counted(v, groups.Of(name)),
				source: v.Source(),
				times:  stateOf[[]time.Time](s.session.SessionState, s.stateKey(name)),
				max:    read(s, fields["max"], strictyaml.ParseCount),
				window: read(s, fields["window"], strictyaml.ParseDuration),
			}
			if l.max > maxBurst {
				s.fail(fields["max"].Errorf("max may be at most %d; shorten the window", maxBurst))
			}
		}
		if l.name != 0 {
			g.limits = append(g.limits, l)
		}
	}
	s.need(g.limits != nil, "a limit for a group or tool, as in delete: {max: 500, window: 1m}")
	return g
}

func (g *velocity) counts(a *Event) bool {
	return a.Stage == Start && !a.Carried && !g.skipped.has(a.Path)
}

func (g *velocity) review(a *Event) (policy.Decision, error) {
	for _, l := range g.limits {
		times := *l.times
		if a.Op.Names()&l.name == 0 || len(times) < l.max || !g.counts(a) {
			continue
		}
		d := policy.Decision{Source: l.source, Reason: "the limit of " + l.String() + " has been reached"}
		if l.max == 0 {
			return d, nil
		}
		if g.clock.Now().Sub(times[len(times)-l.max]) < l.window {
			d.Alternative = "check that this many is what you mean, and go on when " + strictyaml.DurationText(l.window) + " has passed"
			return d, nil
		}
	}
	return allow, nil
}

func (g *velocity) count(a *Event) {
	now := g.clock.Now()
	for _, l := range g.limits {
		if a.Op.Names()&l.name != 0 && g.counts(a) {
			times := append(*l.times, now)
			recent, _ := slices.BinarySearchFunc(times, now.Add(-l.window), time.Time.Compare)
			*l.times = times[max(recent, len(times)-l.max):]
		}
	}
}

func (l limit) String() string {
	return fmt.Sprintf("%d × %s in %s", l.max, l.name, strictyaml.DurationText(l.window))
}

func (g *velocity) summary() string {
	var limits []string
	for _, l := range g.limits {
		limits = append(limits, l.String())
	}
	return "at most " + strings.Join(limits, ", and ")
}
