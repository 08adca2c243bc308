package guard

import (
	"testing"
	"time"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/clock"
	"github.com/sandboxfs/sandboxfs/policy"
)

func TestVelocityAllowsOneMoreAsEachOperationLeavesTheWindow(t *testing.T) {
	manual := clock.NewManual()
	p := newRoot(t).compile("guards: {velocity: {delete: {max: 2, window: 1h}}}", Session{Clock: manual})
	for i, step := range []struct {
		after time.Duration
		want  policy.Verdict
	}{
		{0, policy.Allow},
		{30 * time.Minute, policy.Allow},
		{30*time.Minute - 1, policy.Deny},
		{1, policy.Allow},
		{0, policy.Deny},
		{30 * time.Minute, policy.Allow},
	} {
		manual.Advance(step.after)
		const countIfRefused = false
		d := p.Commit(countIfRefused, &Event{Check: policy.Check{Path: "a", Op: groups.Delete}})
		if d.Verdict != step.want {
			t.Errorf("step %d: got %v, want %v", i, d.Verdict, step.want)
		}
	}
}
