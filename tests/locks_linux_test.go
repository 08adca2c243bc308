package tests

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func lockRange(f *os.File, command int, kind int16, start, size int64) error {
	return unix.FcntlFlock(f.Fd(), command, &unix.Flock_t{Type: kind, Start: start, Len: size})
}

func TestRecordLocksAreSharedWithTheHost(t *testing.T) {
	s, m := mounted(t, "", files{"db": ""})
	host := openFile(t, filepath.Join(s.Root, "db"), os.O_RDWR)
	first := openFile(t, m.Path("db"), os.O_RDWR)
	second := openFile(t, m.Path("db"), os.O_RDWR)
	must(t, lockRange(first, unix.F_SETLK, unix.F_WRLCK, 0, 10))
	must(t, lockRange(second, unix.F_SETLK, unix.F_WRLCK, 5, 10)) // one process never conflicts with itself
	fails(t, "the host", lockRange(host, unix.F_OFD_SETLK, unix.F_RDLCK, 12, 1), unix.EAGAIN)
	must(t, lockRange(host, unix.F_OFD_SETLK, unix.F_WRLCK, 20, 1))
	fails(t, "inside", lockRange(first, unix.F_SETLK, unix.F_RDLCK, 20, 1), unix.EAGAIN)
	must(t, first.Close()) // closing any descriptor of a file drops all of the process's record locks on it
	must(t, lockRange(host, unix.F_OFD_SETLK, unix.F_WRLCK, 0, 15))
}

func TestAWaitingLockHoldsUpNobodyAndCanBeInterrupted(t *testing.T) {
	testbed.NeedPrograms(t, "flock")
	s, _ := mounted(t, "", files{"lock": "", "other": "x"})
	host := openFile(t, filepath.Join(s.Root, "lock"), os.O_RDWR)
	must(t, unix.Flock(int(host.Fd()), unix.LOCK_EX))
	equal(t, "without waiting", s.Sh("flock -n lock true").Status, 1)
	equal(t, "interrupted", s.Sh("flock -w 0.1 lock true").Status, 1)
	waiters := s.Inside("for i in $(seq 20); do flock lock sh -c 'echo >> count' & done; wait")
	must(t, waiters.Start())
	equal(t, "meanwhile", s.Works("cat other"), "x")
	s.Lacks("count")
	must(t, host.Close())
	must(t, waiters.Wait())
	equal(t, "holders", s.Host("wc -l < count"), "20\n")
}

func TestSQLiteInsideAndOnTheHostLoseNoUpdate(t *testing.T) {
	testbed.NeedPrograms(t, "sqlite3")
	s, _ := mounted(t, "", nil)
	s.Host("sqlite3 db 'create table t(n); insert into t values (0)'")
	const count = `{ echo '.timeout 60000'; echo 'pragma synchronous=off;'; yes 'update t set n = n + 1;' | head -n 300; } | sqlite3 -bail db`
	inside := s.Inside(count)
	must(t, inside.Start())
	s.Host(count)
	must(t, inside.Wait())
	equal(t, "count", s.Host("sqlite3 db 'select n from t; pragma integrity_check'"), "600\nok\n")
}
