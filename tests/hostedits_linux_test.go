package tests

import (
	"errors"
	"io"
	"os"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func TestANameInAFolderThatTheHostReplacedIsNotTheNewFoldersName(t *testing.T) {
	s, m := mounted(t, "", files{"e/f": "old"})
	dir := openFile(t, m.Path("e"), os.O_RDONLY)
	s.Works("stat e/f")
	s.Host("mv e e.old; mkdir e; printf precious > e/f")
	fails(t, "unlink", unix.Unlinkat(int(dir.Fd()), "f", 0), unix.ESTALE)
	s.Holds("e/f", "precious")
	equal(t, "by path", s.Works("cat e/f"), "precious")
}

func TestAnUnlinkedFileKeepsItsContentWhenItsFolderMoves(t *testing.T) {
	_, m := mounted(t, "", files{"u/t": ""})
	f := openFile(t, m.Path("u/t"), os.O_RDWR)
	must(t, errors.Join(os.Remove(m.Path("u/t")), os.Rename(m.Path("u"), m.Path("v"))))
	_, err := f.WriteString("kept")
	must(t, err)
	got, err := io.ReadAll(io.NewSectionReader(f, 0, 100))
	must(t, err)
	equal(t, "content", string(got), "kept")
}

func TestStoppingASessionLeavesItsSuccessorMounted(t *testing.T) {
	s, first := mounted(t, "", files{"f": "x"})
	holder := openFile(t, first.Path("f"), os.O_RDONLY)
	must(t, unix.Unmount(first.Dir, unix.MNT_DETACH))
	s.Mount()
	must(t, first.Server.Process.Signal(syscall.SIGTERM))
	testbed.Eventually(func() bool { return first.Server.Process.Signal(syscall.Signal(0)) != nil })
	_ = holder.Close()
	equal(t, "the second session", s.Works("cat f"), "x")
	s.Unmount()
	status, _ := first.Wait()
	equal(t, "the first's status", status, 0)
}

func TestADefaultACLOverridesTheUmask(t *testing.T) {
	testbed.NeedPrograms(t, "setfacl")
	s, _ := mounted(t, "", files{"shared/": ""})
	s.Host("setfacl -d -m g::rwx,o::rx shared")
	equal(t, "modes", s.Works("umask 077; touch shared/f private; umask 222; touch fixed; stat -c %a shared/f private fixed"), "664\n600\n444\n")
}

func TestASaveUnderRunKeepsTheOwnerAndACLThatItCannotSee(t *testing.T) {
	testbed.NeedPrograms(t, "setfacl")
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, "", files{"f": "a"})
		s.Host(`setfacl -m u:1234:r f; [ "$(id -u)" != 0 ] || chown 4321:4321 f`)
		before := s.Host("getfacl -n f")
		s.Works("sed -i s/a/b/ f")
		s.Holds("f", "b")
		equal(t, "access", s.Host("getfacl -n f"), before)
	})
}

func TestAWALDatabaseIsUsedFromOneSideAtATime(t *testing.T) {
	t.Parallel() // the host's SQLite tries for ten seconds
	testbed.NeedPrograms(t, "sqlite3")
	s, m := mounted(t, "", nil)
	s.Host("sqlite3 db 'pragma journal_mode=wal; create table t(side)'")
	both := func(first, second string) testbed.Result {
		return s.Finish(s.Command("sqlite3", first+"/db", "insert into t values (1)", ".shell sqlite3 "+second+"/db 'insert into t values (2)'"))
	}
	contains(t, both(s.Root, m.Dir).Stderr, "using it from both sides would lose data")
	contains(t, both(m.Dir, s.Root).Stderr, "locking protocol")
	equal(t, "both inside", both(m.Dir, m.Dir).Stderr, "")
	equal(t, "rows", s.Host("sqlite3 db 'select group_concat(side) from t; pragma integrity_check'"), "1,1,1,2\nok\n")
}
