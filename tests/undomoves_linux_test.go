package tests

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// linkedFolders makes two folders that each have a hard link to one file, under the same name.
const linkedFolders = "mkdir left right; echo first > left/a; ln left/a right/a; echo l > left/l; echo r > right/r"

// exchangeFolders exchanges those folders. Afterwards left/a and right/a lead to the same file as before.
var exchangeFolders = fmt.Sprintf(`perl -e 'exit syscall %d, %d, $x = "left", %[2]d, $y = "right", %d'`,
	unix.SYS_RENAMEAT2, unix.AT_FDCWD, unix.RENAME_EXCHANGE)

func TestUndoRestoresBothHardLinksInExchangedFolders(t *testing.T) {
	testbed.NeedPrograms(t, "getfattr", "perl")
	for name, agent := range map[string]string{
		"both are kept":   "true",
		"one is removed":  "rm right/a",
		"one is renamed":  "mv left/a left/b",
		"one is replaced": "ln -s l link; mv link left/a",
		"one is written":  "rm right/a; echo agent >> left/a",
	} {
		t.Run(name, func(t *testing.T) {
			s := testbed.Ordinary().NewSandbox(t, "", nil)
			s.Host(linkedFolders)
			before := picture(s)
			s.Works(exchangeFolders + " && " + agent)
			undone(t, s, 0)
			equal(t, "the tree", picture(s), before)
		})
	}
}

func TestUndoKeepsAFileThatSomeoneElseSavedOverAHardLinkInExchangedFolders(t *testing.T) {
	testbed.NeedPrograms(t, "perl")
	s := testbed.Ordinary().NewSandbox(t, "", nil)
	s.Host(linkedFolders)
	s.Works(exchangeFolders + " && rm right/a")
	s.Host("echo mine > saved; mv saved left/a")
	undone(t, s, 0)
	s.Holds("left/a", "mine\n")
	s.Holds("right/a", "first\n")
	s.Holds("left/l", "l\n")
	s.Holds("right/r", "r\n")
}

func TestUndoKeepsAHardLinkThatSomeoneElseMovedIntoARenamedFolder(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", nil)
	s.Host("mkdir src; echo first > src/a; ln src/a twin")
	s.Works("mv src lib")
	s.Host("mv twin lib/twin")
	contains(t, undone(t, s, 1), "leave    lib/: it holds 'twin'")
	s.Holds("lib/twin", "first\n")
	s.Holds("src/a", "first\n")
}

func TestUndoOfARenamedFolderReportsOnlyWhatTheUserSeesChange(t *testing.T) {
	const movedBack = "restore  data/: moved back from d2/\n"
	for name, c := range map[string]struct{ agent, undoneFirst, steps, summary string }{
		"with a new file": {
			agent:   "mv data d2; echo x >> d2/a.csv; echo n > d2/n",
			steps:   "remove   d2/n\nrestore  data/a.csv\n" + movedBack,
			summary: "restored 2 paths, removed 1,",
		},
		"after one file was undone": {
			agent:       "mv data d2; echo x >> d2/a.csv; echo n > d2/n",
			undoneFirst: "d2/a.csv",
			steps:       "remove   d2/n\n" + movedBack,
			summary:     "restored 1 path, removed 1,",
		},
		"with a new folder at its old name": {
			agent:   "mv data d2; mkdir data; echo n > data/n",
			steps:   "remove   data/n\n" + movedBack,
			summary: "restored 1 path, removed 1,",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := testbed.Ordinary().NewSandbox(t, "", files{"data/a.csv": "a", "data/sub/b.csv": "b"})
			s.Works(c.agent)
			if c.undoneFirst != "" {
				undone(t, s, 0, c.undoneFirst)
			}
			foretold, _, _ := strings.Cut(undone(t, s, 0, "--dry-run"), "would restore")
			equal(t, "the dry run's steps", foretold, c.steps)
			report := undone(t, s, 0)
			steps, _, _ := strings.Cut(report, "restored ")
			equal(t, "the steps", sortedLines(steps), sortedLines(c.steps))
			contains(t, report, c.summary)
			equal(t, "the paths", s.Host("find . | LC_ALL=C sort"), ".\n./data\n./data/a.csv\n./data/sub\n./data/sub/b.csv\n")
			s.Holds("data/a.csv", "a")
		})
	}
}

func sortedLines(text string) string { return strings.Join(slices.Sorted(strings.Lines(text)), "") }
