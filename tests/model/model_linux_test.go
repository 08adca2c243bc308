package model

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
	"github.com/sandboxfs/sandboxfs/internal/testbed/manualclock"
)

var operations = flag.Int("operations", 20_000, "how many operations the model test makes, at least")

func TestMain(m *testing.M) {
	manualclock.InitMain()
	testbed.Main(m)
}

// A step is one thing done to a world. It prints as one line of a failure's report.
type step interface {
	fmt.GoStringer
	take(w *world)
}

// An action draws steps, in proportion to its weight. It gives nil if it has nothing to work on.
type action struct {
	weight int
	draw   func(*world, dice) step
}

// actions are common to all sessions.
var actions = []action{
	{2, drawStat}, {1, drawReadlink}, {3, drawCat}, {3, drawList}, {1, drawGetxattr},
	{7, drawOpen}, {5, drawCreate}, {5, drawLimited}, {4, drawClose},
	{2, onHandle(reader, drawRead)}, {2, onHandle(reader, drawMmap)}, {1, onHandle(anyHandle, drawFstat)}, {1, onHandle(anyHandle, drawFchmod)},
	{3, onHandle(writer, drawWrite)}, {2, onHandle(writer, drawOverwrite)}, {2, onHandle(writer, drawFtruncate)},
	{2, onHandle(writer, drawFallocate)}, {4, onHandle(writer, drawCopy)},
	{1, drawTruncate}, {1, drawChmod}, {1, drawTimes}, {1, drawSetxattr}, {1, drawRemovexattr},
	{3, drawMkdir}, {1, drawMkfifo}, {2, drawSymlink}, {3, drawLink}, {6, drawUnlink}, {2, drawRmdir}, {20, drawRename}, {6, drawSave},
	{3, drawHostEdits},
}

func (w *world) steps(from []action) *rapid.Generator[step] {
	var weighted []func(*world, dice) step
	for _, action := range from {
		weighted = append(weighted, slices.Repeat([]func(*world, dice) step{action.draw}, action.weight)...)
	}
	return generator(func(d dice) step {
		for range 20 {
			if s := pick(d, weighted...)(w, d); s != nil {
				return s
			}
		}
		d.t.Skip("no action applies")
		return nil
	})
}

func (w *world) take(s step) {
	s.take(w)
	w.tally.operations++
}

// stepsPerMount is an average. Fewer would spend the time on mounting, and more would see too few policies.
const stepsPerMount = 200

func TestMountAgreesWithModelTwinAndInspect(t *testing.T) {
	tally := runSessions(t, *operations, func(rt *rapid.T, tally *tally) (*world, []action) {
		w := newWorld(trial{t, rt}, generator(drawTerms).Draw(rt, "terms"), generator(drawLayout).Draw(rt, "tree"), tally)
		w.hosted = generator(func(d dice) bool { return d.oneIn(3) }).Draw(rt, "the host edits too")
		return w, actions
	})
	tally.mustBeThorough(t)
}

// featureOperations is the length of a test of one feature, such as reloading. It grows with -operations.
func featureOperations(least int) int { return max(least, *operations/100) }

// runSessions takes steps in the worlds that start mounts, until it has made this many operations.
func runSessions(t *testing.T, operations int, start func(*rapid.T, *tally) (*world, []action)) *tally {
	setDefault(t, "rapid.seed", 1)
	// A short run has short sessions, so that it still sees several policies.
	setDefault(t, "rapid.steps", min(stepsPerMount, max(operations/6, 1)))
	setDefault(t, "rapid.nofailfile", true)
	// rapid wants a number of cases. This is ample, and those that are left over do nothing.
	setDefault(t, "rapid.checks", 100+operations/10)
	testbed.Program(t)
	tally, began, failing := newTally(), time.Now(), false
	rapid.Check(t, func(rt *rapid.T) {
		if tally.operations >= operations && !failing {
			return
		}
		failedBefore := failing
		failing = true
		rt.Cleanup(func() { failing = failing || rt.Failed() })
		w, actions := start(rt, tally)
		steps := w.steps(actions)
		rt.Repeat(map[string]func(*rapid.T){"take": func(rt *rapid.T) { w.take(steps.Draw(rt, "step")) }})
		w.mustBeUntouched()
		killed := generator(func(d dice) bool { return d.oneIn(3) }).Draw(rt, "the server is killed")
		// Under secret_leak the server keeps a removed file open for two seconds, and a clean unmount would wait for that.
		w.mustBeUndoable(killed || w.terms.SecretLeak)
		tally.mounts++
		failing = failedBefore
	})
	t.Logf("%d operations on %d mounts, %.0f a second, seed %s\n%v", tally.operations, tally.mounts,
		float64(tally.operations)/time.Since(began).Seconds(), flag.Lookup("rapid.seed").Value, tally)
	if tally.operations < operations {
		t.Errorf("stopped short of %d operations; raise -timeout or -rapid.checks", operations)
	}
	return tally
}

// setDefault sets a flag until the test ends, unless the command line has set it.
func setDefault(t *testing.T, name string, value any) {
	given := false
	flag.Visit(func(f *flag.Flag) { given = given || f.Name == name })
	if given {
		return
	}
	// flag.Set would make the flag look given to the next test.
	setting := flag.Lookup(name).Value
	before := setting.String()
	testbed.Must(t, setting.Set(fmt.Sprint(value)))
	t.Cleanup(func() { testbed.Must(t, setting.Set(before)) })
}
