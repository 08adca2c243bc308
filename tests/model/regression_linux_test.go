package model

import (
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func mounted(t *testing.T, policy string, files testbed.Files) (*testbed.Sandbox, *testbed.Mounted) {
	s := testbed.Self().NewSandbox(t, policy, files)
	return s, s.Mount()
}

func TestInspectSaysThatListingNeverAsks(t *testing.T) {
	s, _ := mounted(t, "rules: [{path: d, ask: search}]", testbed.Files{"d/f": ""})
	if listed := s.Works("ls d"); listed != "f\n" {
		t.Errorf("ls gave %q", listed)
	}
	if r := s.Do("inspect", "--policy", s.PolicyFile(), "--json", "d"); !strings.Contains(r.Stdout, `"list_dir":{"verdict":"allow"`) {
		t.Errorf("inspect gave %+v", r)
	}
}

func TestScratchFileMovesWhereAnyFileCould(t *testing.T) {
	s, m := mounted(t, `rules: [{path: "*.done", allow: [read, search, move]}]`, nil)
	testbed.Must(t, os.WriteFile(m.Path("job"), []byte("text"), 0o644))
	testbed.Must(t, os.Rename(m.Path("job"), m.Path("job.done")))
	s.Holds("job.done", "text")
}

func TestFolderCannotCarryAFileToWhereItCanBeAppendedTo(t *testing.T) {
	s, _ := mounted(t, `rules: [{path: "a/f", deny: mutate-content}, {path: "b/f", allow: [read, search, append, move]}]`, testbed.Files{"a/f": "text"})
	s.Refuses("mv a b", "for something inside it")
}

func TestFolderCannotCarryAFileIntoOrOutOfHiding(t *testing.T) {
	s, _ := mounted(t, `rules: [{path: "*.k", except: "*.k", hide: true}]`, testbed.Files{"a/f": "shown", "b.k/f": "hidden"})
	for _, script := range []string{"mv a a.k", "mv b.k b"} {
		if r := s.Sh(script); r.Status == 0 {
			t.Errorf("%s was allowed", script)
		}
	}
	s.Holds("a/f", "shown")
	s.Holds("b.k/f", "hidden")
}

func TestWriteThroughARemovedNameShowsUnderTheOther(t *testing.T) {
	_, m := mounted(t, "default: allow", nil)
	f, err := os.Create(m.Path("temporary"))
	testbed.Must(t, err)
	defer f.Close()
	testbed.Must(t, os.Link(m.Path("temporary"), m.Path("final")))
	testbed.Must(t, os.Remove(m.Path("temporary")))
	for size := range int64(3) {
		info, err := os.Stat(m.Path("final"))
		if testbed.Must(t, err); info.Size() != size {
			t.Fatalf("stat gives %d bytes after %d were written", info.Size(), size)
		}
		_, err = f.WriteString("x")
		testbed.Must(t, err)
	}
}

// Moving a symlink changes its ctime, so the second rename finds two nodes for the one name.
func TestSymlinkCanBeLinkedAfterARenameOntoItself(t *testing.T) {
	_, m := mounted(t, "default: allow", testbed.Files{"old": "-> target"})
	testbed.Must(t, os.Rename(m.Path("old"), m.Path("new")))
	testbed.Must(t, syscall.Rename(m.Path("new"), m.Path("new")))
	testbed.Must(t, os.Link(m.Path("new"), m.Path("other")))
}

// A folder's move is judged by what is in it, which a removed file is not.
func TestRemovedFileKeepsItsRulesWhenItsFolderMoves(t *testing.T) {
	const policy = `rules: [{path: "hidden/f", hide: true}, {path: "kept/f", deny: copy}]`
	for _, c := range []struct {
		from, to string
		byHost   bool
		want     error
	}{{"plain", "hidden", false, nil}, {"kept", "plain", false, syscall.EACCES}, {"kept", "plain", true, syscall.EACCES}} {
		s, m := mounted(t, policy, testbed.Files{c.from + "/f": "text"})
		source, err := os.Open(m.Path(c.from + "/f"))
		testbed.Must(t, err)
		defer source.Close()
		target, err := os.Create(m.Path("copy"))
		testbed.Must(t, err)
		defer target.Close()
		if c.byHost {
			s.Host("rm " + c.from + "/f")
		} else {
			testbed.Must(t, os.Remove(m.Path(c.from+"/f")))
		}
		testbed.Must(t, os.Rename(m.Path(c.from), m.Path(c.to)))
		if _, err := unix.CopyFileRange(int(source.Fd()), nil, int(target.Fd()), nil, 4, 0); err != c.want {
			t.Errorf("after moving %s to %s, copying gave %v, not %v", c.from, c.to, err, c.want)
		}
	}
}

func TestChangingMetadataDoesNotHideAWriteUnderAnotherName(t *testing.T) {
	_, m := mounted(t, "default: allow", testbed.Files{"one": "0"})
	testbed.Must(t, os.Link(m.Path("one"), m.Path("other")))
	f, err := os.OpenFile(m.Path("one"), os.O_RDWR, 0)
	testbed.Must(t, err)
	defer f.Close()
	got, when := make([]byte, 1), time.Unix(1, 0)
	for i, change := range []func() error{
		func() error { return nil },
		func() error { return f.Chmod(0o600) },
		func() error { return f.Truncate(1) },
		func() error { return f.Chown(-1, -1) },
		func() error { return os.Chtimes(m.Path("one"), when, when) },
		func() error { return errors.Join(os.Remove(m.Path("other")), os.Chtimes(m.Path("one"), when, when)) },
	} {
		want := []byte{'a' + byte(i)}
		testbed.Must(t, os.WriteFile(m.Path("other"), want, 0))
		testbed.Must(t, change())
		if _, err := f.ReadAt(got, 0); err != nil || got[0] != want[0] {
			t.Errorf("after change %d, read %q and not %q: %v", i, got, want, err)
		}
	}
	testbed.Must(t, os.Chtimes(m.Path("one"), when, when))
	info, err := f.Stat()
	if testbed.Must(t, err); !info.ModTime().Equal(when) {
		t.Errorf("the time was set to %v, and reads %v", when, info.ModTime())
	}
}

// Undo must recreate one folder before it can move either of the other two back into it.
func TestUndoThatMovedTwoFoldersIntoARemovedOneCanBeUndone(t *testing.T) {
	s, _ := mounted(t, "default: allow", testbed.Files{"up/one/f": "1", "up/two/f": "2"})
	s.Works("mv up/one up/two . && rmdir up")
	s.Unmount()
	final := likenessOf(t, s.Root)
	said := mustUndo(t, s)
	redo(t, s, said)
	final.mustBe(t, s.Root, "undoing\n"+said)
}

func TestSecondUndoLeavesFoldersThatTheFirstRestoredFileByFile(t *testing.T) {
	s, _ := mounted(t, "default: allow", testbed.Files{"one/f": "1", "two/g": "2"})
	s.Works("mv one aside && mv two one && mv aside two")
	s.Unmount()
	// The user's own files keep the first undo from exchanging the folders.
	s.Host("printf first > one/mine && printf second > two/mine")
	mustUndo(t, s)
	s.Holds("one/f", "1")
	s.Holds("two/g", "2")
	s.Host("rm two/mine")
	restored := likenessOf(t, s.Root)
	again := mustUndo(t, s)
	restored.mustBe(t, s.Root, "a second undo\n"+again)
	if !strings.HasPrefix(again, "nothing to undo") {
		t.Errorf("a second undo found more to do:\n%s", again)
	}
}

// The kernel sees two inodes for two hard links, so it cannot refuse the overlap itself.
func TestGuardedCopyBetweenHardLinksRefusesAnOverlap(t *testing.T) {
	s, m := mounted(t, "default: allow\nguards: {secret_leak: {}}", testbed.Files{"one": "abcd"})
	s.Host("ln one other")
	source, err := os.Open(m.Path("one"))
	testbed.Must(t, err)
	defer source.Close()
	target, err := os.OpenFile(m.Path("other"), os.O_WRONLY, 0)
	testbed.Must(t, err)
	defer target.Close()
	copyTo := func(offset int64) error {
		_, err := unix.CopyFileRange(int(source.Fd()), new(int64), int(target.Fd()), &offset, 100, 0)
		return err
	}
	if err := copyTo(3); err != syscall.EINVAL {
		t.Errorf("an overlapping copy gave %v", err)
	}
	testbed.Must(t, copyTo(4))
	s.Holds("one", "abcdabcd")
}

func TestAuditOnlyLogsTheListingOfAFolderThatMovedToWhereThatIsDenied(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "default: allow\nrules: [{path: 'closed/**', deny: search}]", testbed.Files{"open/d/f": ""})
	s.Flags = append(s.Flags, "--audit-only")
	s.Mount()
	s.Works("ls open/d && ls open/d && mv open closed && ls closed/d")
	s.Unmount()
	isLogged := slices.ContainsFunc(s.Log(), func(record map[string]any) bool {
		return record["path"] == "closed/d" && record["enforced"] == false
	})
	if !isLogged {
		t.Errorf("the listing is not in the log: %v", s.Log())
	}
}
