package tests

import (
	"os"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// testdata/released/make.sh says what happened in the sample's session.
func TestTheLogAndHistoryOfTheFirstReleaseStillVerifyDiffAndUndo(t *testing.T) {
	testbed.NeedPrograms(t, "git", "tar")
	s := onLaptop(t, testbed.Ordinary(), nil)
	unpack := s.Command("tar", "-xzpC", laptopDisk)
	archive, err := os.Open(testbed.Checkout("testdata", "released", "history-v1.tar.gz"))
	must(t, err)
	defer archive.Close()
	unpack.Stdin = archive
	equal(t, "unpacking", s.Finish(unpack).Status, 0)

	s.Host("sandboxfs log verify --key ~/.local/state/sandboxfs/signing.pub; rm ~/.local/state/sandboxfs/signing.pub")
	contains(t, answer(t, s, "log"), "deny   open     .env", "folded  .git/: ")
	contains(t, answer(t, s, "diff"), "+agent\n", "-precious\n", "rename to lib/a", "Someone else has changed shared")

	s.Host("git status")
	made := s.Host("git rev-parse HEAD")
	contains(t, undone(t, s, 1), "restore  .git/: all of it, and HEAD moves", "restore  src/: moved back from lib/", "leave    shared: someone else")
	equal(t, "git", s.Host(isSound+"git log --format=%s; git status -s; git cat-file -t "+made), "first\n M shared\n?? .env\n?? go\n?? untracked\ncommit\n")
	s.Holds("shared", "first\nagent\nperson\n")
	s.Holds("untracked", "precious\n")
}
