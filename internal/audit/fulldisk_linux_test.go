package audit

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// smallDisk returns a path on a disk with one page free, and a way to free another.
func smallDisk(t *testing.T) (path string, makeRoom func()) {
	dir := t.TempDir()
	testbed.Must(t, unix.Mount("tmpfs", dir, "tmpfs", 0, "nr_blocks=2"))
	t.Cleanup(func() { testbed.Must(t, unix.Unmount(dir, 0)) })
	ballast := filepath.Join(dir, "ballast")
	testbed.Must(t, os.WriteFile(ballast, []byte("x"), 0o600))
	return filepath.Join(dir, "log.jsonl"), func() { testbed.Must(t, os.Remove(ballast)) }
}

func fill(l *Log) (appended int) {
	for l.Append(decision("allow", "a")) == nil {
		appended++
	}
	return appended
}

func TestAFullDiskLeavesNoFragmentAndIsRecoveredFrom(t *testing.T) {
	path, makeRoom := smallDisk(t)
	l, sharer := open(t, path, "s"), open(t, path, "sharer")
	n := fill(l) + fill(l)
	expect(t, path, n, 0)
	makeRoom()
	testbed.Must(t, sharer.Append(decision("allow", "a")))
	testbed.Must(t, l.Append(decision("allow", "a")))
	if last := expect(t, path, n+2, 0)[n+1]; last.Seq != uint64(n+1) {
		t.Errorf("seq %d follows %d", last.Seq, n)
	}
}

func TestAFragmentThatCannotBeBlankedGetsALineOfItsOwn(t *testing.T) {
	path, makeRoom := smallDisk(t)
	l := open(t, path, "s")
	testbed.Must(t, os.Rename(path, path+".1"))
	testbed.Must(t, os.WriteFile(path, nil, 0o600))
	n := fill(l)
	makeRoom()
	testbed.Must(t, l.Append(decision("allow", "a")))
	expect(t, path+".1", n+1, 1)
	expect(t, path, 0, 0)
}

func TestRepeatsOutlastAFullDisk(t *testing.T) {
	path, makeRoom := smallDisk(t)
	l := open(t, path, "s")
	for range 3 {
		testbed.Must(t, l.Append(decision("deny", "a")))
	}
	n := fill(l)
	pass(l, 3*dedupWindow)
	makeRoom()
	pass(l, dedupWindow)
	if last := expect(t, path, n+2, 0)[n+1]; last.Count != 2 {
		t.Errorf("got %+v", last)
	}
}

func TestAChainOutlastsAFullDisk(t *testing.T) {
	for name, moved := range map[string]bool{"blanked": false, "torn": true} {
		t.Run(name, func(t *testing.T) {
			path, makeRoom := smallDisk(t)
			l := open(t, path, "s")
			if moved {
				testbed.Must(t, os.Rename(path, path+".1"))
			}
			n := uint64(fill(l))
			pass(l, 3*sealDelay)
			makeRoom()
			pass(l, sealDelay)
			if c := verifyFile(t, path).Chains[0]; c.Signed != n {
				t.Errorf("%d records, and %+v", n, c)
			}
			testbed.Must(t, l.Close())
			if r := verifyFile(t, path); !whole(r) || (r.Torn.Count > 0) != moved {
				t.Errorf("got %+v", r)
			}
		})
	}
}
