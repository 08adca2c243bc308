package fusefs

import "testing"

// lateWatcher handles a batch only when a test says so.
type lateWatcher struct {
	*ownChanges
	isWoken bool
}

func newLateWatcher() *lateWatcher {
	w := &lateWatcher{}
	w.ownChanges = newOwnChanges(func() { w.isWoken = true })
	return w
}

func (w *lateWatcher) handleBatch() {
	w.isWoken = false
	w.endBatch()
}

func (w *lateWatcher) isOwn(name string) bool { return w.has(&node{id: 1}, name, nil) }

func TestAChangeIsRememberedUntilABatchThatBeganAfterIt(t *testing.T) {
	w := newLateWatcher()
	done := w.during(1, "a")
	for range 3 {
		w.handleBatch()
	}
	if !w.isOwn("a") {
		t.Error("a change that is under way was forgotten")
	}
	done()
	w.handleBatch()
	if !w.isOwn("a") {
		t.Error("it was forgotten after a batch that may have been read before its event")
	}
	w.handleBatch()
	if w.isOwn("a") {
		t.Error("it is still remembered")
	}
}

func TestAChangeThatRaisesNoEventIsForgottenAndLetsTheWatcherSleep(t *testing.T) {
	w := newLateWatcher()
	w.during(1, "a")()
	for batches := 0; w.isWoken && batches < 10; batches++ {
		w.handleBatch()
	}
	if w.isOwn("a") || w.isWoken {
		t.Errorf("remembered: %v; woken: %v", w.isOwn("a"), w.isWoken)
	}
}
