package tests

import (
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
	"github.com/sandboxfs/sandboxfs/internal/testbed/manualclock"
)

const (
	draftsPolicy = `rules:
  - {path: drafts/**, allow: [read, search, mutate-content]}
  - {path: drafts/*.final, deny: mutate-content}
  - {path: drafts/*.log, allow: [read, search, append]}
  - {path: drafts/*.secret, deny: read}
  - {path: drafts/named, deny: [delete, move]}
`
	draftsRule = "rule 'drafts/**' allows only mutate-content, read, search"
)

// drafts serves draftsPolicy to the test's own process.
func drafts(t *testing.T) (*testbed.Sandbox, *testbed.Mounted) {
	t.Helper()
	return mountedQuietly(t, draftsPolicy, files{"drafts/f": "old", "drafts/a.final": "old", "drafts/a.log": "old", "drafts/sub/": "", "drafts/link": "-> f"})
}

// createIn makes a file that holds "new", and closes it.
func createIn(t *testing.T, m *testbed.Mounted, name string, flags int) {
	t.Helper()
	f := openFile(t, m.Path(name), os.O_WRONLY|os.O_CREATE|flags)
	_, err := f.WriteString("new")
	must(t, err)
	must(t, f.Close())
}

func TestAScratchFileCanBeRenamedOntoASiblingWithoutMove(t *testing.T) {
	s, m := drafts(t)
	for _, name := range []string{"drafts/f", "drafts/free", "drafts/named"} {
		createIn(t, m, "drafts/tmp", 0)
		must(t, renameIn(m, "drafts/tmp", name, 0))
		s.Holds(name, "new")
		s.Lacks("drafts/tmp")
	}
}

func TestAScratchFileGoesOnlyWhereItsProcessCouldHaveWritten(t *testing.T) {
	s, m := drafts(t)
	createIn(t, m, "drafts/tmp", os.O_EXCL)
	createIn(t, m, "drafts/tmp.secret", os.O_EXCL)
	before := testbed.TakeSnapshot(t, s.Root)
	for _, name := range []string{"drafts/a.final", "drafts/free.final", "drafts/a.log", "drafts/free.log", "drafts/link", "drafts/sub/f", "out"} {
		fails(t, name, renameIn(m, "drafts/tmp", name, 0), unix.EACCES)
	}
	fails(t, "an exchange", renameIn(m, "drafts/tmp", "drafts/f", unix.RENAME_EXCHANGE), unix.EACCES)
	fails(t, "a gain in sight", renameIn(m, "drafts/tmp.secret", "drafts/f", 0), unix.EACCES)
	equal(t, "changes", before.Diff(testbed.TakeSnapshot(t, s.Root)), "")
}

func TestAScratchFileCanBeDeletedOnlyIfItWasCreatedExclusively(t *testing.T) {
	s, m := drafts(t)
	createIn(t, m, "drafts/exclusive", os.O_EXCL)
	createIn(t, m, "drafts/plain", 0)
	must(t, unix.Unlink(m.Path("drafts/exclusive")))
	fails(t, "unlink", unix.Unlink(m.Path("drafts/plain")), unix.EACCES)
	s.Lacks("drafts/exclusive")
	s.Holds("drafts/plain", "new")
}

func TestOnlyANewFileThatCouldBeWrittenIsScratch(t *testing.T) {
	s, m := drafts(t)
	createIn(t, m, "drafts/f", os.O_TRUNC)
	createIn(t, m, "drafts/b.log", os.O_APPEND|os.O_EXCL)
	for _, name := range []string{"drafts/f", "drafts/b.log"} {
		fails(t, "renaming "+name, renameIn(m, name, "drafts/free", 0), unix.EACCES)
		fails(t, "unlinking "+name, unix.Unlink(m.Path(name)), unix.EACCES)
		s.Holds(name, "new")
	}
}

func TestAFileIsScratchOnlyUntilItIsRenamed(t *testing.T) {
	s, m := drafts(t)
	openFile(t, m.Path("drafts/tmp"), os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	must(t, renameIn(m, "drafts/tmp", "drafts/f", 0))
	fails(t, "rename", renameIn(m, "drafts/f", "drafts/tmp", 0), unix.EACCES)
	fails(t, "unlink", unix.Unlink(m.Path("drafts/f")), unix.EACCES)
	s.Holds("drafts/f", "")
}

func TestAFileIsScratchWhileOpenAndForTenSecondsAfter(t *testing.T) {
	s := testbed.Self().NewSandbox(t, draftsPolicy, files{"drafts/f": "old"})
	s.Flags = append(s.Flags, "--notify=off")
	m, clock := manualclock.Mount(t, s)
	openFile(t, m.Path("drafts/open"), os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	createIn(t, m, "drafts/closed", os.O_EXCL)
	createIn(t, m, "drafts/closed-too", os.O_EXCL)
	// The kernel reports a close to the server asynchronously. The ten seconds have started once the server has closed its own descriptor.
	findOpen := "ls -l /proc/$0/fd | grep -q drafts/closed"
	isClosed := func() bool {
		return s.Finish(s.Command("sh", "-c", findOpen, strconv.Itoa(m.Server.Process.Pid))).Status != 0
	}
	if !testbed.Eventually(isClosed) {
		t.Fatal("the server still has the closed files open")
	}
	clock.Advance(10*time.Second - time.Millisecond)
	must(t, unix.Unlink(m.Path("drafts/closed-too")))
	s.Lacks("drafts/closed-too")
	clock.Advance(time.Millisecond)
	fails(t, "rename", renameIn(m, "drafts/closed", "drafts/f", 0), unix.EACCES)
	fails(t, "unlink", unix.Unlink(m.Path("drafts/closed")), unix.EACCES)
	must(t, unix.Unlink(m.Path("drafts/open")))
	s.Holds("drafts/closed", "new")
}

func TestAFileThatAPatternNamesIsNeverScratch(t *testing.T) {
	s, m := drafts(t)
	createIn(t, m, "drafts/named", os.O_EXCL)
	fails(t, "rename", renameIn(m, "drafts/named", "drafts/f", 0), unix.EACCES)
	fails(t, "unlink", unix.Unlink(m.Path("drafts/named")), unix.EACCES)
	s.Holds("drafts/named", "new")
}

func TestAFileThatTheHostPutsInAScratchFilesPlaceIsNotScratch(t *testing.T) {
	s, m := drafts(t)
	for name, script := range map[string]string{
		"drafts/renamed-over": "printf host > h; mv h drafts/renamed-over",
		// A filesystem may give the new file the inode number of the old one. Then only
		// its birth time differs, and that clock ticks as seldom as every 10 ms.
		"drafts/recreated": "sleep 0.05; rm drafts/recreated; printf host > drafts/recreated",
	} {
		createIn(t, m, name, os.O_EXCL)
		s.Host(script)
		fails(t, "unlinking "+name, unix.Unlink(m.Path(name)), unix.EACCES)
		s.Holds(name, "host")
	}
}

func TestAFileIsScratchForEveryThreadOfItsProcess(t *testing.T) {
	s, m := drafts(t)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	createIn(t, m, "drafts/tmp", os.O_EXCL)
	renamed := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so the renamed thread ends here
		if unix.Gettid() != os.Getpid() {
			// Thread pools name their threads.
			_ = os.WriteFile("/proc/thread-self/comm", []byte("worker"), 0)
		}
		renamed <- renameIn(m, "drafts/tmp", "drafts/f", 0)
	}()
	must(t, <-renamed)
	s.Holds("drafts/f", "new")
}

func TestAFileIsNotScratchForAnotherProcess(t *testing.T) {
	s, m := mounted(t, draftsPolicy, files{"drafts/": ""})
	createIn(t, m, "drafts/tmp", os.O_EXCL)
	s.Refuses("rm drafts/tmp", draftsRule)
	s.Refuses("mv drafts/tmp drafts/f", draftsRule)
	must(t, unix.Unlink(m.Path("drafts/tmp")))
}

func TestAShellCannotRemoveOrRenameWhatItHasJustWritten(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open(draftsPolicy, files{"drafts/": ""})
		// set -C creates with O_EXCL, and exec keeps the shell's process id.
		for i, script := range []string{"echo x > $n; rm $n", "echo x > $n; mv $n m", "set -C; echo x > $n; exec rm $n", "echo x > $n; exec mv $n m"} {
			name := "n" + strconv.Itoa(i)
			r := s.Sh("cd drafts; n=" + name + "; " + script)
			equal(t, script, r.Status, 1)
			contains(t, r.Stderr, draftsRule)
			s.Holds("drafts/"+name, "x\n")
			s.Lacks("drafts/m")
		}
	})
}

func TestAFileIsScratchForItsUserWhereProcessesAreOutOfSight(t *testing.T) {
	testbed.NeedRoot(t)
	s := testbed.Self().NewSandbox(t, draftsPolicy, files{"drafts/": ""})
	dir := filepath.Join(filepath.Dir(s.Root), "mnt")
	server := s.Command("sandboxfs", "mount", "--policy", s.PolicyFile(), s.Root, dir)
	server.SysProcAttr.Cloneflags = syscall.CLONE_NEWPID
	must(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGTERM)
		_ = server.Wait()
		_ = unix.Unmount(dir, unix.MNT_DETACH)
	})
	if !testbed.Eventually(func() bool { return unix.Access(dir+"/drafts", unix.F_OK) == nil }) {
		t.Fatal("the mount did not appear")
	}
	s.Host("cd " + dir + "/drafts; set -C; echo x > n; rm n")
	s.Lacks("drafts/n")
}

func TestAScratchFilesMetadataIsPartOfCreatingIt(t *testing.T) {
	s, m := mountedQuietly(t, `rules: [{path: "**", deny: edit}]`, files{"old": ""})
	createIn(t, m, "new", 0)
	must(t, os.Chmod(m.Path("new"), 0o600))
	fails(t, "chmod", os.Chmod(m.Path("old"), 0o600), unix.EACCES)
	fails(t, "saving over a file", renameIn(m, "new", "old", 0), unix.EACCES)
	equal(t, "modes", s.Host("stat -c %a new old"), "600\n644\n")
}

func TestWhereOnlyWriteIsDeniedAToolThatUnlinksFirstRemovesTheFile(t *testing.T) {
	s, _ := mounted(t, `rules: [{path: w/**, deny: mutate-content}]`, files{"w/f": "old", "new": "new"})
	r := s.Sh("install new w/f")
	equal(t, "status", r.Status, 1)
	contains(t, r.Stderr, "rule 'w/**' denies mutate-content")
	s.Lacks("w/f")
}

func TestUnderAGrantOfOneFileOnlySavesInPlaceWork(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open("", files{"src/f": "old\n"}, "--scope", "src/f")
		s.Refuses("sed -i s/old/new/ src/f", "one that exists can be saved in place, as > and tee do")
		s.Works("echo one > src/f; echo two | tee src/f")
		s.Holds("src/f", "two\n")
	})
}
