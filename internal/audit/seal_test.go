package audit

import (
	"testing"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func TestAChainIsSignedWithinASecondAndOnlyWhileItGrows(t *testing.T) {
	l, path := newLog(t)
	const perSecond = 10
	for n := range uint64(5 * perSecond) {
		testbed.Must(t, l.Append(decision("allow", "a")))
		pass(l, time.Second/perSecond)
		if c := verifyFile(t, path).Chains[0]; c.Fault != nil || c.Closed || n+1 >= c.Signed+perSecond {
			t.Fatalf("after %d records: %+v", n+1, c)
		}
	}
	pass(l, time.Second)
	lines := len(linesOf(t, path))
	if lines > 5*perSecond+6 || l.seals.timer.Stop() {
		t.Errorf("%d lines, or a timer that runs with nothing to sign", lines)
	}
	testbed.Must(t, l.Close())
	if c := verifyFile(t, path).Chains[0]; !c.Closed || c.Signed != 5*perSecond {
		t.Errorf("got %+v", c)
	}
	expect(t, path, 5*perSecond, 0)
}

func TestChainingARecordAllocatesNothing(t *testing.T) {
	l, _ := newLog(t)
	r := decision("allow", "a")
	if n := testing.AllocsPerRun(1000, func() { testbed.Must(t, l.Append(r)) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestASessionThatNeverStartedLeavesItsIDFree(t *testing.T) {
	l, path := newLog(t)
	testbed.Must(t, l.Abandon())
	testbed.Must(t, open(t, path, l.session).Close())
	if r := verifyFile(t, path); !whole(r) || r.Chains[0].Last != 0 {
		t.Errorf("got %+v", r.Chains[0])
	}
}
