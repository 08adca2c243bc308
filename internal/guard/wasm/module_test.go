package wasm

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
	"github.com/sandboxfs/sandboxfs/policy"
)

func wantFailure(t *testing.T, what string, answer Answer, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "\n") || answer != (Answer{}) {
		t.Errorf("%s: got %v, %v; want one line that says %q", what, answer, err, words)
	}
}

func wantVerdict(t *testing.T, m *Module, r Request, want policy.Verdict) {
	t.Helper()
	if got, err := m.Judge(r); err != nil || got.Verdict != want || (got.Reason == "") != (want == policy.Allow) {
		t.Errorf("%+v: got %v, %v; want %v", r, got, err, want)
	}
}

func TestTheExampleJudgesManyCallersAtOnce(t *testing.T) {
	t.Parallel()
	m, long := load(t, testbed.ExampleGuard(t)), strings.Repeat("a/", 100)+"b"
	var callers sync.WaitGroup
	for range 3 * maxInstances {
		callers.Go(func() {
			for range 10 {
				wantVerdict(t, m, writing("a \"b\"\n\xff"), policy.Allow)
				wantVerdict(t, m, writing(long), policy.Deny)
				wantVerdict(t, m, Request{Tool: "read", Path: writing(long).Path}, policy.Allow)
				wantVerdict(t, m, Request{Tool: "move", Path: "Readme", To: "README"}, policy.Deny)
				wantVerdict(t, m, Request{Tool: "move", Path: "Readme", To: "Notes"}, policy.Allow)
			}
		})
	}
	callers.Wait()
	if n := len(m.pool.idle); n == 0 || n > maxInstances {
		t.Errorf("%d instances are kept", n)
	}
}

func TestAFailureIsNamedAndTheNextCallWorks(t *testing.T) {
	t.Parallel()
	m := load(t, testbed.FaultyGuard(t))
	for name, words := range map[string]string{
		"loop": "ran out of time", "panic": "it said: panic: as asked", "hog": "ran out of memory", "exit": "exited with status 0",
		"sleep": "tried to sleep", "nap": "tried to sleep", "nonsense": `nonsense: "perhaps"`,
	} {
		answer, err := m.Judge(writing("folder/" + name))
		wantFailure(t, name, answer, err, words)
		wantVerdict(t, m, writing("fine"), policy.Allow)
	}
	wantVerdict(t, m, writing("ask"), policy.Ask)
	if got, err := m.Judge(writing("surroundings")); err != nil || got.Reason != "2022-01-01" {
		t.Errorf("the module should see only a made-up date, and got %v, %v", got, err)
	}
}

func TestOnlyAWellFormedAnswerCounts(t *testing.T) {
	for _, text := range []string{
		"", "{}", "null", `"allow"`, `{"verdict":"Allow"}`, `{"verdict":2}`, `{"verdict":"allow","if":1}`, allow + allow, allow + strings.Repeat(" ", maxAnswer),
	} {
		answer, err := load(t, answering(text).binary()).Judge(writing("a"))
		wantFailure(t, text, answer, err, "nonsense")
	}
	got, err := load(t, answering(`{"reason":"a\n\u001b", "verdict":"deny", "alternative":"b"}`).binary()).Judge(writing("a"))
	if want := (Answer{policy.Deny, `a\n\x1b`, "b"}); err != nil || got != want {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestABadModuleFailsToLoad(t *testing.T) {
	t.Parallel()
	importing := func(from, name string) []byte {
		return changed(func(m *tiny) { m.importing(from, name, 2) })
	}
	for _, c := range []struct {
		words  string
		binary []byte
	}{
		{"not a valid", nil},
		{"not a valid", []byte("#!/bin/sh")},
		{"not a valid", answering(allow).binary()[:40]},
		{"not a valid", changed(func(m *tiny) { m.judge = "" })},
		// This would fill the meter's tank.
		{"not a valid", changed(func(m *tiny) { m.third = "\x41\x01\x24\x00" })},
		{"judge(i32) -> i64", changed(func(m *tiny) { m.exports = m.exports[:2] })},
		{"judge(i32) -> i64", changed(func(m *tiny) { m.exports[2] = sized("judge") + "\x00\x00" })},
		{"its memory", changed(func(m *tiny) { m.exports = m.exports[1:] })},
		{"c-shared", changed(func(m *tiny) { m.exports = append(m.exports, sized("_start")+"\x00\x02") })},
		{"imports 'env.system'", importing("env", "system")},
		{"system", importing("wasi_snapshot_preview1", "system")},
		{"more memory", changed(func(m *tiny) { m.memory = vector("\x00\x81\x08") })},
		{"table of more", changed(func(m *tiny) { m.tables = vector("\x70\x00\x80\x80\x80\x08") })},
		{"on starting, the module trapped", changed(func(m *tiny) { m.start, m.third = "\x02", "\x00" })},
		{"on starting, the module ran out of time", changed(func(m *tiny) { m.start, m.third = "\x02", spin })},
	} {
		_, err := Load(c.binary, "")
		wantFailure(t, "loading", Answer{}, err, c.words)
	}
}

func TestCloseLetsACallUnderWayEnd(t *testing.T) {
	t.Parallel()
	m := load(t, changed(func(m *tiny) { m.buffer = spin + m.buffer }))
	done := make(chan error)
	go func() { _, err := m.Judge(writing("a")); done <- err }()
	eventually(t, m.pool, func(p *pool) bool { return p.lent == 1 })
	m.Close()
	if _, err := m.Judge(writing("a")); !errors.Is(err, errClosed) {
		t.Errorf("after Close: got %v", err)
	}
	wantFailure(t, "the call under way", Answer{}, <-done, "ran out of time")
	eventually(t, m.pool, freed)
}

func TestAnUnreachableModuleFreesItself(t *testing.T) {
	m, err := Load(answering(allow).binary(), "")
	testbed.Must(t, err)
	eventually(t, m.pool, func(p *pool) bool { runtime.GC(); return freed(p) })
}

func freed(p *pool) bool { return p.closed && p.code.runtime.Module("wasi_snapshot_preview1") == nil }

func eventually(t *testing.T, p *pool, holds func(*pool) bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		p.mu.Lock()
		held := holds(p)
		p.mu.Unlock()
		if held {
			return
		}
	}
	t.Fatal("the pool never came to that state")
}

func TestTheCacheIsUsedAndItsDamageIsHarmless(t *testing.T) {
	cache := t.TempDir()
	judge := func(text string, want policy.Verdict) {
		m, err := Load(answering(text).binary(), cache)
		testbed.Must(t, err)
		defer m.Close()
		wantVerdict(t, m, writing("a"), want)
	}
	judge(allow, policy.Allow)
	judge(allow, policy.Allow)
	judge(`{"verdict":"deny","reason":"no"}`, policy.Deny)
	kept, _ := filepath.Glob(filepath.Join(cache, "*", "*"))
	if len(kept) != 2 {
		t.Fatalf("the cache holds %q", kept)
	}
	for _, name := range kept {
		testbed.Must(t, os.Truncate(name, 30))
	}
	judge(allow, policy.Allow)
	cache = kept[0]
	judge(allow, policy.Allow)
}
