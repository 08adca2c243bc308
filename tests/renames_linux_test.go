package tests

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// treatments is a policy with one directory for each kind of rule.
const treatments = `rules:
  - {path: frozen/**, deny: [mutate-content, mutate-structure]}
  - {path: unwritable/**, deny: mutate-content}
  - {path: pinned/**, deny: move}
  - {path: kept/**, deny: delete}
  - {path: inbox/**, allow: [read, search, move]}
  - {path: logs/**, allow: [read, search, append, move]}
  - {path: unreadable/**, deny: read}
  - {path: unlisted/**, deny: search}
  - {path: asked/**, ask: read}
`

// treated mounts a sandbox under treatments. The directory "open" has no rule. Each directory holds a file f that contains the directory's name.
func treated(t *testing.T) (*testbed.Sandbox, *testbed.Mounted) {
	t.Helper()
	content := files{}
	for _, dir := range []string{"open", "frozen", "unwritable", "pinned", "kept", "inbox", "logs", "unreadable", "unlisted", "asked"} {
		content[dir+"/f"] = dir
	}
	return mounted(t, treatments, content)
}

func renameIn(m *testbed.Mounted, from, to string, flags uint) error {
	return unix.Renameat2(unix.AT_FDCWD, m.Path(from), unix.AT_FDCWD, m.Path(to), flags)
}

// mountedQuietly mounts with --notify=off, so that refusals of the test's own system calls stay out of the test's output.
func mountedQuietly(t *testing.T, policy string, content files) (*testbed.Sandbox, *testbed.Mounted) {
	t.Helper()
	return mounted(t, policy, content, "--notify=off")
}

func TestARenameOntoAFreeNameNeedsMoveAtBothEndsAndTheRightToCreate(t *testing.T) {
	s, _ := treated(t)
	s.Refuses("mv pinned/f open/new", "rule 'pinned/**' denies move")
	s.Refuses("mv open/f pinned/new", "rule 'pinned/**' denies move")
	s.Refuses("mv open/f frozen/new", "rule 'frozen/**' denies mutate-structure")
	s.Refuses("mv open/f unwritable/new", "rule 'unwritable/**' denies mutate-content")
	s.Refuses("mv open unwritable/new", "rule 'unwritable/**' denies mutate-content")
}

func TestAWhitelistThatPassesTheMoveLetsFilesMoveFreely(t *testing.T) {
	s, _ := treated(t)
	s.Works("mv open/f inbox/in; mv inbox/in inbox/renamed; mv inbox/f open/out")
	s.Holds("inbox/renamed", "open")
	s.Holds("open/out", "inbox")
}

func TestAFileRenamedOntoAFileChangesItAndDoesNotDeleteIt(t *testing.T) {
	s, _ := treated(t)
	s.Refuses("mv open/f inbox/f", "rule 'inbox/**' allows only move, read, search")
	s.Refuses("mv open/f logs/f", "allows only append, move, read, search")
	s.Works("cp open/f g; mv open/f kept/f; mv g pinned/f")
	s.Holds("kept/f", "open")
	s.Holds("pinned/f", "open")
}

func TestAnyOtherReplacementNeedsDeleteAndAFreeNamesRights(t *testing.T) {
	s, _ := treated(t)
	s.Host("ln -s f link; mkfifo fifo; mkdir dir kept/dir pinned/dir open/dir; ln -s f kept/link; ln -s f unwritable/link")
	for _, script := range []string{"mv -T link kept/f", "mv -T fifo kept/f", "mv -T open/f kept/link", "mv -T dir kept/dir"} {
		s.Refuses(script, "rule 'kept/**' denies delete")
	}
	s.Refuses("mv -T link pinned/f", "denies move")
	s.Refuses("mv -T dir pinned/dir", "denies move")
	s.Refuses("mv -T open/f unwritable/link", "denies mutate-content")
	s.Works("mv -T link open/f; mv -T dir open/dir")
	equal(t, "the link", s.Host("readlink open/f"), "f\n")
}

func TestARenameNeverGainsSight(t *testing.T) {
	s, _ := treated(t)
	for _, script := range []string{
		"mv unreadable/f new", "mv unreadable/f open/f", "mv unlisted/f new", "mv unreadable/f unlisted/new",
		"mv unreadable/f asked/new", "mv asked/f new", "mv unreadable new", "mv unlisted new",
	} {
		s.Refuses(script, "its new name would reveal it")
	}
	s.Works("mv unreadable/f unreadable/g; mv asked/f unreadable/a; mv open/f unlisted/o")
	s.Holds("unreadable/a", "asked")
	s.Holds("unlisted/o", "open")
}

func TestAFileWithAnotherLinkCannotMoveIntoStricterRules(t *testing.T) {
	s, _ := treated(t)
	s.Works("ln open/f alias")
	for _, script := range []string{"mv open/f inbox/new", "mv open/f logs/new", "mv open inbox/"} {
		s.Refuses(script, "it has another hard link")
	}
	s.Works("mv open/f open/g; rm alias; mv open/g inbox/new")
	s.Holds("inbox/new", "open")
}

func TestAnOpenFileMovesOnlyWhereItCouldBeOpenedSo(t *testing.T) {
	s, _ := treated(t)
	for _, script := range []string{
		"exec 3>>open/f; mv open/f inbox/new", "exec 3<>open/f; mv open/f logs/new", "exec 3<>open/f; mv open inbox/",
		"exec 3>>logs/f; mv logs/f inbox/new",
		// This handle was opened without the append-only rule, so it could still clear O_APPEND.
		"exec 3>>open/f; mv open/f logs/new",
	} {
		s.Refuses(script, "it is open in a way that its new name does not allow")
	}
	s.Works("exec 3<open/f 4>>logs/f; mv open/f inbox/new; mv logs/f logs/old; echo ' line' >&4")
	s.Holds("inbox/new", "open")
	s.Holds("logs/old", "logs line\n")
}

func TestAHandleCountsAfterTheNameThatOpenedItHasGone(t *testing.T) {
	s, m := treated(t)
	openFile(t, m.Path("open/f"), os.O_WRONLY)
	s.Works("ln open/f alias; rm open/f")
	s.Refuses("mv alias inbox/new", "it is open in a way")
}

func TestASharedMappingCountsAsOpenAfterItsFileIsClosed(t *testing.T) {
	s, m := treated(t)
	f := openFile(t, m.Path("open/f"), os.O_RDWR)
	mapping, err := unix.Mmap(int(f.Fd()), 0, 4, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	must(t, err)
	must(t, f.Close())
	s.Refuses("mv open/f inbox/new", "it is open in a way")
	must(t, unix.Munmap(mapping))
	s.Works("mv open/f inbox/new")
}

func TestRenamingOneLinkOntoAnotherLeavesBoth(t *testing.T) {
	s, m := mounted(t, "", files{"a": "content"})
	s.Works("ln a b")
	must(t, renameIn(m, "a", "b", 0))
	equal(t, "inside", s.Works("ls; cat a b"), "a\nb\ncontentcontent")
	s.Holds("a", "content")
}

func TestEveryEntryOfAFolderMustPassItsRename(t *testing.T) {
	s, _ := mounted(t, `extends: none
rules:
  - {path: a/deep/secret, deny: [read, search]}
  - {path: b/deep/pinned, deny: move}
  - {path: c/deep/planted, deny: mutate-content}
  - {path: "**/.env", deny: [read, search]}`,
		files{"a/deep/secret": "", "b/deep/pinned": "", "x/deep/planted": "", "y/deep/.env": "KEY=1"})
	omits(t, s.Refuses("mv a new", "for something inside it, its new name would reveal it").Stderr, "on 'a/deep/secret'")
	s.Refuses("mv b new", "for something inside it, rule 'b/deep/pinned' denies move")
	s.Refuses("mv x c", "for something inside it, rule 'c/deep/planted' denies mutate-content")
	s.Works("mv y c")
	s.Holds("c/deep/.env", "KEY=1")
	s.Refuses("cat c/deep/.env", "denies read")
}

func TestSlowALargeFolderMovesAtOnceUnlessItMustBeWalked(t *testing.T) {
	const mostEntries = 10_000
	s, m := mounted(t, `rules: [{path: "**/.env", deny: read}, {path: other/x, deny: read}]`, files{"a/0": "first"})
	for i := 1; i <= mostEntries; i++ {
		// Links are the cheapest entries to make, and for mv to copy.
		must(t, os.Link(s.Root+"/a/0", fmt.Sprintf("%s/a/%d", s.Root, i)))
	}
	must(t, renameIn(m, "a", "b", 0))
	fails(t, "one entry too many", renameIn(m, "b", "other", 0), unix.EXDEV)
	s.Lacks("other")
	s.Works("mv b other")
	equal(t, "entries", s.Host("ls; ls other | wc -l"), "other\n10001\n")
	s.Holds("other/10000", "first")
	s.Works("rm other/0")
	must(t, renameIn(m, "other", "a", 0))
}

func TestAnExchangeIsJudgedBothWays(t *testing.T) {
	s, m := mountedQuietly(t, treatments, files{
		"a": "a", "dir/f": "dir", "kept/f": "kept", "pinned/f": "", "unwritable/f": "", "unreadable/f": "", "unreadable/dir/f": "", "inbox/f": "",
	})
	before := testbed.TakeSnapshot(t, s.Root)
	for _, pair := range [][2]string{
		{"a", "pinned/f"}, {"a", "unwritable/f"}, {"a", "unreadable/f"}, {"a", "inbox/f"}, {"dir", "kept/f"}, {"dir", "unreadable/dir"},
	} {
		fails(t, pair[0]+" with "+pair[1], renameIn(m, pair[0], pair[1], unix.RENAME_EXCHANGE), unix.EACCES)
		fails(t, pair[1]+" with "+pair[0], renameIn(m, pair[1], pair[0], unix.RENAME_EXCHANGE), unix.EACCES)
	}
	equal(t, "changes", before.Diff(testbed.TakeSnapshot(t, s.Root)), "")
	must(t, renameIn(m, "a", "kept/f", unix.RENAME_EXCHANGE))
	s.Holds("a", "kept")
	s.Holds("kept/f", "a")
}

func TestWhatTheKernelCachedOfAFolderDoesNotOutliveItsRename(t *testing.T) {
	const policy = `rules: [{path: "b/**/key", deny: [read, search]}]`
	content := files{"a/key": "", "a/plain": "", "a/sub/key": "", "a/sub/plain": "", "other/": ""}
	t.Run("rename", func(t *testing.T) {
		s, _ := mounted(t, policy, content)
		equal(t, "listing", s.Works("ls -lR a a > /dev/null; cat a/sub/key; mv a b; find b -type f | sort"), "b/plain\nb/sub/plain\n")
		s.Refuses("cat b/sub/key", "denies read")
	})
	t.Run("from within", func(t *testing.T) {
		s, _ := mounted(t, policy, content)
		equal(t, "listing", s.Works("cd a/sub; ls; ls > /dev/null; mv ../../a ../../b; ls"), "key\nplain\nplain\n")
	})
	t.Run("exchange", func(t *testing.T) {
		s, m := mounted(t, policy, content)
		s.Works("mv other b; ls -lR a a b b")
		must(t, renameIn(m, "b", "a", unix.RENAME_EXCHANGE))
		equal(t, "listing", s.Works("find . -type f | sort"), "./b/plain\n./b/sub/plain\n")
	})
}

func TestAHardLinkNeedsTheSameTreatmentUnderBothNames(t *testing.T) {
	s, _ := treated(t)
	for _, script := range []string{
		"ln unreadable/f new", "ln unlisted/f new", "ln asked/f new", "ln unwritable/f new", "ln logs/f new", "ln inbox/f new",
		"ln open/f unreadable/new", "ln open/f unlisted/new",
	} {
		s.Refuses(script, "the two names would not be treated alike")
	}
	s.Refuses("ln open/f frozen/new", "denies mutate-structure")
	s.Works("ln kept/f k; ln pinned/f p; ln unreadable/f unreadable/g")
	equal(t, "links", s.Host("stat -c %h k p unreadable/g"), "2\n2\n2\n")
}

func TestALinkThatTheHostMadeIsJudgedByTheNameUsed(t *testing.T) {
	s, _ := treated(t)
	s.Host("ln frozen/f writable; ln unreadable/f readable")
	equal(t, "cat", s.Works("printf changed > writable; cat readable"), "unreadable")
	s.Holds("frozen/f", "changed")
	s.Refuses("exec 3>>writable; echo x >> frozen/f", "denies mutate-content")
	s.Refuses("exec 3<readable; cat unreadable/f", "denies read")
}

func TestASymlinkIsJudgedWhereItResolves(t *testing.T) {
	s, _ := treated(t)
	s.Host("ln -s ../open/f frozen/out")
	s.Works("ln -s frozen dir; ln -s unreadable/f file; ln -s frozen/new dangling; printf changed > frozen/out")
	s.Holds("open/f", "changed")
	s.Refuses("echo x > dir/f", "on 'frozen/f'")
	s.Refuses("echo x > dangling", "on 'frozen/new'")
	s.Refuses("cat file", "on 'unreadable/f'")
}

func TestNoSymlinkMayStandOnTheWayToAProtectedFile(t *testing.T) {
	s, _ := mounted(t, `rules:
  - {path: [app/.vscode/tasks.json, "**/.idea/run.xml", "any/*/conf"], deny: mutate-content}
  - {path: private/key, deny: read}`, files{"e/": "", "any/": "", "link": "-> e"})
	for _, script := range []string{"ln -s e app", "mv link app", "ln -P link app", "ln -s . e/.idea", "mv link e/.idea"} {
		s.Refuses(script, "a symlink here would redirect a protected path")
	}
	s.Works("mkdir app")
	s.Refuses("ln -s ../e app/.vscode", "a symlink here would redirect a protected path")
	s.Works("ln -s ../e app/other; ln -s ../e any/name; ln -s e private")
}

func TestAllowingMoveLetsAFileLeaveItsRules(t *testing.T) {
	s, _ := treated(t)
	s.Works("mv unwritable/f u; printf changed > u; mv kept/f k; rm k")
	s.Holds("u", "changed")
	s.Lacks("kept/f")
}

func TestEachAlternativeSucceedsWhenFollowed(t *testing.T) {
	for _, c := range []struct{ refused, alternative, followed string }{
		{"echo x > frozen/f", "copy it out and work on the copy", "cp frozen/f copy; echo x > copy"},
		{"sed -i s/f/x/ frozen/f", "copy it out and work on the copy", "cp frozen/f copy; sed -i s/f/x/ copy"},
		{"mv frozen new", "copy it out and work on the copy", "cp -r frozen new; echo x > new/f"},
		{"rm inbox/f", "copy it out and work on the copy", "cp inbox/f copy; rm copy"},
		{"rm kept/f", "can still be changed in place", "echo x > kept/f"},
		{"mv pinned/f new", "can still be changed in place", "echo x > pinned/f"},
		{"echo x > logs/f", "can still be appended to", "echo x >> logs/f"},
		{"exec 3>>open/f; mv open/f inbox/new", "close the file, then move it", "exec 3>>open/f; exec 3>&-; mv open/f inbox/new"},
	} {
		t.Run(c.refused, func(t *testing.T) {
			s, _ := treated(t)
			contains(t, s.Refuses(c.refused, " — alternative: ").Stderr, c.alternative)
			s.Works(c.followed)
		})
	}
}

func TestNoAlternativeIsOfferedThatWouldFail(t *testing.T) {
	s, _ := mounted(t, `rules: [{path: sealed/**, deny: [read, search, mutate-content, mutate-structure]}]`, files{"sealed/f": ""})
	for _, script := range []string{"cat sealed/f", "echo x > sealed/f", "echo x > sealed/new", "rm sealed/f", "mv sealed/f new", "mv sealed new"} {
		omits(t, s.Refuses(script, "rule 'sealed/**'").Stderr, "alternative")
	}
}
