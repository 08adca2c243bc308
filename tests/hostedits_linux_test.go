package tests

import (
	"errors"
	"fmt"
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
	reader := 1234
	if os.Geteuid() != 0 {
		reader = os.Geteuid() // an ACL can name only a mapped uid, and an ordinary user's test namespace maps no other
	}
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, "", files{"f": "a"})
		s.Host(fmt.Sprintf(`setfacl -m u:%d:r f; [ "$(id -u)" != 0 ] || chown 4321:4321 f`, reader))
		before := s.Host("getfacl -n f")
		s.Works("sed -i s/a/b/ f")
		s.Holds("f", "b")
		equal(t, "access", s.Host("getfacl -n f"), before)
	})
}

func TestAWALDatabaseIsUsedFromOneSideAtATime(t *testing.T) {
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

// SQLite looks for a hot journal as soon as the host's lock is gone. A cached ENOENT would make it skip the rollback.
func TestASQLiteJournalShowsAtOnce(t *testing.T) {
	s, m := mounted(t, "", nil)
	for range 50 {
		_, err := os.Lstat(m.Path("db-journal"))
		fails(t, "before", err, unix.ENOENT)
		must(t, os.WriteFile(s.Root+"/db-journal", []byte("hot"), 0o644))
		info, err := os.Lstat(m.Path("db-journal"))
		must(t, err)
		equal(t, "size", info.Size(), 3)
		must(t, os.Remove(s.Root+"/db-journal"))
	}
}

func TestWhatTheHostWroteThroughAMappingShowsOnceItIsClosed(t *testing.T) {
	s, m := mounted(t, "", files{"f": "0000"})
	f := openFile(t, s.Root+"/f", os.O_RDWR)
	mapped, err := unix.Mmap(int(f.Fd()), 0, 4, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	must(t, err)
	copy(mapped, "1111")
	equal(t, "at first", s.Works("sleep 0.1; cat f"), "1111")
	copy(mapped, "2222") // the page is already dirty, so this write does not change the mtime
	must(t, errors.Join(unix.Munmap(mapped), f.Close()))
	if !testbed.Eventually(func() bool { got, _ := os.ReadFile(m.Path("f")); return string(got) == "2222" }) {
		t.Error("the mount kept the old content")
	}
}

func TestANameThatIsReplacedByLinksCanAlwaysBeRead(t *testing.T) {
	_, m := mounted(t, "", files{"a": "a", "b": "b", "s": "s"})
	done := make(chan error)
	go func() {
		var err error
		for i := 0; i < 1000 && err == nil; i++ {
			err = errors.Join(os.Link(m.Path("ab"[i%2:][:1]), m.Path("t")), os.Rename(m.Path("t"), m.Path("s")))
		}
		done <- err
	}()
	for failures := 0; ; {
		select {
		case err := <-done:
			must(t, err)
			equal(t, "failed opens", failures, 0)
			return
		default:
			if _, err := os.ReadFile(m.Path("s")); err != nil {
				failures++
			}
		}
	}
}

func TestEachLookAtAHiddenPathIsRecorded(t *testing.T) {
	s, _ := mounted(t, "rules: [{path: secret, hide: true}]", files{"secret": ""})
	s.Sh("cat secret secret secret")
	s.Unmount()
	looks := 0.0
	for _, record := range s.Log() {
		count, _ := record["count"].(float64)
		looks += max(count, 1)
	}
	equal(t, "looks", looks, 3)
}

// The race is between an invalidation caused by one hard link and the kernel's GETATTR for the other.
func TestAnOpenFileFollowsWritesUnderItsOtherName(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "default: allow", testbed.Files{"a": "0123456789"})
	s.Host("ln a b")
	m := s.Mount()
	reader, err := os.Open(m.Path("a"))
	testbed.Must(t, err)
	defer reader.Close()
	buf := make([]byte, 64)
	for round := range 5000 {
		size := 1 + round%9
		testbed.Must(t, reader.Chmod(0o644))
		testbed.Must(t, os.Truncate(m.Path("b"), int64(size)))
		if n, _ := reader.ReadAt(buf, 0); n != size {
			t.Fatalf("round %d: read %d bytes of a file cut to %d", round, n, size)
		}
	}
}
