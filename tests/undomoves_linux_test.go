package tests

import (
	"fmt"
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
