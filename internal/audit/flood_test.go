package audit

import (
	"cmp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/clock"
	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func TestRepeatsAreFoldedIntoALaterRecord(t *testing.T) {
	l, path := newLog(t)
	for pid := range 100 {
		r := decision("deny", "a")
		r.PID = pid
		testbed.Must(t, l.Append(r))
	}
	expect(t, path, 1, 0)
	pass(l, dedupWindow)
	if r := expect(t, path, 2, 0)[1]; r.Count != 99 || r.PID != 99 || r.Seq != 2 || l.dedup.timer != nil {
		t.Errorf("got %+v, with timer %v", r, l.dedup.timer)
	}
	pass(l, dedupWindow)
	testbed.Must(t, l.Append(decision("deny", "a")))
	testbed.Must(t, l.Append(decision("deny", "a")))
	expect(t, path, 3, 0)
	testbed.Must(t, l.Close())
	expect(t, path, 4, 0)
}

func TestOnlyIdenticalRefusalsAreFolded(t *testing.T) {
	l, path := newLog(t)
	elsewhere, letThrough := decision("deny", "a"), decision("deny", "a")
	elsewhere.To, letThrough.Enforced = "b", new(false)
	allowed := decision("allow", "a")
	for _, r := range []*Record{decision("deny", "a"), decision("deny", "b"), elsewhere, letThrough, letThrough, allowed, allowed} {
		testbed.Must(t, l.Append(r))
	}
	expect(t, path, 7, 0)
}

func TestAFloodLosesNoRefusalAndHoldsBoundedMemory(t *testing.T) {
	l, path := newLog(t)
	const paths = 300
	long := strings.Repeat("a", maxDedupBytes/100)
	for i := range 3 * paths {
		testbed.Must(t, l.Append(decision("deny", long+strconv.Itoa(i/3))))
	}
	if n := len(l.dedup.recent); n > 100 {
		t.Errorf("%d refusals are remembered", n)
	}
	testbed.Must(t, l.Close())
	total := 0
	for _, r := range expect(t, path, 2*paths, 0) {
		total += max(r.Count, 1)
	}
	if total != 3*paths {
		t.Errorf("the log accounts for %d refusals", total)
	}
}

func TestOnlyRefusalsBeyondTheBurstArePaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := openWithClock(t, "/dev/null", "s", clock.System{}) // synctest moves this clock while Pace waits
		simulated := func(verdict string, from, to int) time.Duration {
			start := time.Now()
			for i := from; i < to; i++ {
				testbed.Must(t, l.Append(decision(verdict, strconv.Itoa(i))))
				l.Pace()
			}
			return time.Since(start)
		}
		got := [...]time.Duration{
			simulated("deny", 0, paceBurst),
			simulated("deny", paceBurst, paceBurst+1000),
			simulated("allow", 0, 1000),
		}
		if got != [...]time.Duration{0, time.Second, 0} {
			t.Errorf("paused for %v", got)
		}
	})
}

func TestPaceWaitsOnTheLogsOwnClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, _ := newLog(t)
		l.rateLimiter.due = l.options.Clock.Now().Add(time.Hour)
		returned := make(chan struct{}, 1)
		go func() {
			l.Pace()
			returned <- struct{}{}
		}()
		synctest.Wait()
		pass(l, maxPause-1)
		synctest.Wait()
		if len(returned) != 0 {
			t.Error("Pace returned early")
		}
		pass(l, 1)
		synctest.Wait()
		if len(returned) != 1 {
			t.Error("Pace is still waiting")
		}
	})
}

func TestABurstInAGeneratedFolderIsCountedUntilAPause(t *testing.T) {
	l, path := newLog(t)
	change := func(i int) error { return l.AppendGenerated(decision("allow", "built/"+strconv.Itoa(i)), "built") }
	for i := range unfoldedChanges + 50 {
		testbed.Must(t, change(i))
	}
	pass(l, burstGap+time.Second)
	testbed.Must(t, change(0))
	records := expect(t, path, unfoldedChanges+3, 0)[unfoldedChanges:]
	if counted := records[1]; !counted.Folded || counted.Path != "built" || counted.Count != 49 {
		t.Errorf("the counted record is %+v", counted)
	}
	if after := records[2]; after.Folded || after.Path != "built/0" {
		t.Errorf("the record after the pause is %+v", after)
	}
}

func TestAChangeIsNotCountedOnceTheCountsCannotBeWritten(t *testing.T) {
	l, _ := newLog(t)
	var diskErr error
	l.options.WithRoom = func(write func() error) error { return cmp.Or(diskErr, write()) }
	change := func() error { return l.AppendGenerated(decision("allow", "built/a"), "built") }
	for range unfoldedChanges + 2 {
		testbed.Must(t, change())
	}
	diskErr = syscall.ENOSPC
	pass(l, dedupWindow)
	if change() == nil {
		t.Error("the change was let through")
	}
	diskErr = nil
}
