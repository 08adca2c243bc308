package audit

import (
	"bytes"
	"crypto/ed25519"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/clock"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func testKey(n byte) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{n}, ed25519.SeedSize))
}

func open(t testing.TB, path, session string) *Log {
	t.Helper()
	return openWithClock(t, path, session, clock.NewManual())
}

// pass moves the clock of a log from open or newLog, and returns once the timers that fall due have run.
func pass(l *Log, d time.Duration) { l.options.Clock.(*clock.Manual).Advance(d) }

func openWithClock(t testing.TB, path, session string, c clock.Clock) *Log {
	t.Helper()
	l, err := Open(path, session, "sha256:"+strings.Repeat("0", 64), Options{Clock: c})
	testbed.Must(t, err)
	l.SignWith(testKey(1))
	t.Cleanup(func() { testbed.Must(t, l.Close()) })
	return l
}

func newLog(t testing.TB) (*Log, string) {
	path := filepath.Join(t.TempDir(), "log.jsonl")
	return open(t, path, "20261225-150405-123-9f3a1c"), path
}

func decision(verdict, path string) *Record {
	return &Record{
		Verdict: verdict, Op: "unlink", Group: "mutate-structure", Tool: "delete",
		Path: quote.Text(path), PID: 4242, Command: "rm",
	}
}

// expect checks how many records and damaged lines the file has, and returns the records.
func expect(t *testing.T, path string, wantRecords, wantDamaged int) (records []*Record) {
	t.Helper()
	data, err := os.ReadFile(path)
	testbed.Must(t, err)
	damaged, err := Read(strings.NewReader(string(data)), func(r *Record, _ []byte) error {
		records = append(records, r)
		return nil
	})
	if err != nil || len(records) != wantRecords || damaged != wantDamaged {
		t.Fatalf("%d records and %d damaged (%v), want %d and %d", len(records), damaged, err, wantRecords, wantDamaged)
	}
	return records
}

func TestARecordIsInAPrivateFileWhenAppendReturns(t *testing.T) {
	l, path := newLog(t)
	r := decision("deny", "a")
	testbed.Must(t, l.Append(r))
	if got := expect(t, path, 1, 0)[0]; *got != *r || r.Seq != 1 || r.Session == "" || r.Policy == "" {
		t.Errorf("read %+v, appended %+v", got, r)
	}
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 {
		t.Errorf("%v, %v", info, err)
	}
}

func TestSessionsShareAFileAndEachKeepsItsOrder(t *testing.T) {
	first, path := newLog(t)
	logs := []*Log{first, open(t, path, "second")}
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() {
			for range 200 {
				if err := logs[i%2].Append(decision("allow", "a")); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	last := map[string]uint64{}
	for _, r := range expect(t, path, 1600, 0) {
		if last[r.Session]++; r.Seq != last[r.Session] {
			t.Fatalf("out of order: %+v", r)
		}
	}
}

func TestATornLastLineCostsNoOtherRecord(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log.jsonl")
	const fragment = `{"v":1,"seq":1,"pa`
	testbed.Must(t, os.WriteFile(path, []byte(fragment), 0o600))
	testbed.Must(t, open(t, path, "s").Append(decision("allow", "a")))
	expect(t, path, 1, 1)
	if data, _ := os.ReadFile(path); !strings.HasPrefix(string(data), fragment+"\n{") {
		t.Errorf("the record does not start a line: %s", data)
	}
}

func TestWhatCannotBeRecordedIsAnError(t *testing.T) {
	l, path := newLog(t)
	if l.Append(decision("allow", strings.Repeat("a", maxLine))) == nil {
		t.Error("took a record too long to read back")
	}
	testbed.Must(t, l.Close())
	if l.Append(decision("allow", "a")) == nil {
		t.Error("took a record after Close")
	}
	expect(t, path, 0, 0)
}

func BenchmarkAppendAllowed(b *testing.B) {
	l, _ := newLog(b)
	r := decision("allow", "node_modules/left-pad/lib/index.js")
	for b.Loop() {
		if err := l.Append(r); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkBareWrite is the part of BenchmarkAppendAllowed that belongs to the kernel.
func BenchmarkBareWrite(b *testing.B) {
	l, _ := newLog(b)
	testbed.Must(b, l.Append(decision("allow", "node_modules/left-pad/lib/index.js")))
	for b.Loop() {
		if err := l.file.appendLine(l.line); err != nil {
			b.Fatal(err)
		}
	}
}
