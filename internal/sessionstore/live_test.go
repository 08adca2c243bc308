package sessionstore

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func begin(t *testing.T, dir string, s Session) *Live {
	t.Helper()
	live, err := Begin(dir, s)
	testbed.Must(t, err)
	t.Cleanup(func() { testbed.Must(t, live.End()) })
	return live
}

func TestASessionRunsUntilItEnds(t *testing.T) {
	dir := t.TempDir()
	live := begin(t, dir, Session{Root: "/caf\xe9\n"})
	s, err := Find(dir, live.ID)
	if err != nil || s != live.Session || string(s.Log) != dir+"/sessions/"+s.ID+"/log.jsonl" || !Running(dir, s.ID) {
		t.Fatalf("found %+v, %v", s, err)
	}
	testbed.Must(t, live.End())
	if s, err = Find(dir, live.ID); err != nil || s.Ended == nil || Running(dir, s.ID) {
		t.Errorf("after End: %+v, %v", s, err)
	}
}

func TestASessionMayEndWhileItIsUpdated(t *testing.T) {
	dir := t.TempDir()
	for range 50 {
		live := begin(t, dir, Session{})
		var updating sync.WaitGroup
		var updateErr error
		updating.Go(func() { updateErr = live.SetPolicy("reloaded") })
		endErr := live.End()
		updating.Wait()
		testbed.Must(t, updateErr)
		testbed.Must(t, endErr)
		s, err := Find(dir, live.ID)
		if err != nil || s.Ended == nil || s.Policy != "reloaded" {
			t.Fatalf("found %+v, %v", s, err)
		}
	}
}

func TestFreshIDsSortByTime(t *testing.T) {
	now := time.Now()
	if a, b := newID(now), newID(now.Add(time.Millisecond)); a >= b || a == newID(now) || checkID(a) != nil {
		t.Errorf("%s, then %s", a, b)
	}
}

func TestBadAndTakenIDsAreRefused(t *testing.T) {
	dir := t.TempDir()
	begin(t, dir, Session{ID: "taken"})
	for _, id := range []string{"taken", ".", "..", "../x", "a/b", "-f", "a b", "a\n", "é", strings.Repeat("a", maxIDLength+1)} {
		if _, err := Begin(dir, Session{ID: id}); err == nil {
			t.Errorf("%q was accepted", id)
		}
	}
	if !Running(dir, "taken") {
		t.Error("the id's owner was disturbed")
	}
}

func TestADiscardedSessionLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	live := begin(t, dir, Session{})
	testbed.Must(t, os.WriteFile(string(live.Log), nil, 0o600))
	live.Discard()
	if left, err := os.ReadDir(SessionsFolder(dir)); err != nil || len(left) > 0 {
		t.Errorf("left %v, %v", left, err)
	}
}

func TestAKilledSessionIsNotRunning(t *testing.T) {
	const dirVar = "STATE_TEST_SERVE_IN"
	if dir := os.Getenv(dirVar); dir != "" {
		fmt.Println(begin(t, dir, Session{ID: "s"}).ID)
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	dir := t.TempDir()
	server := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	server.Env = append(os.Environ(), dirVar+"="+dir)
	_, err := server.StdinPipe()
	testbed.Must(t, err)
	out, err := server.StdoutPipe()
	testbed.Must(t, err)
	testbed.Must(t, server.Start())
	_, _ = bufio.NewReader(out).ReadString('\n')
	before := Running(dir, "s")
	testbed.Must(t, server.Process.Kill())
	_ = server.Wait()
	if after := Running(dir, "s"); !before || after {
		t.Errorf("running before the kill: %v, after: %v", before, after)
	}
}
