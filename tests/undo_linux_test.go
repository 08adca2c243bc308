package tests

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// picture describes everything about the root that undo restores: names, types, modes, owners, times, content and attributes.
func picture(s *testbed.Sandbox) string {
	cmd := s.Command("sh", "-ec", `find . ! -type d -printf '%p %y %m %U:%G %T@ %n %s %l\n' -o -printf '%p %m %U:%G %T@\n' | sort
		find . -type f -readable -exec cksum {} + | sort; getfattr -hRPd -m - . 2>/dev/null | sort`)
	cmd.Dir = s.Root
	r := s.Finish(cmd)
	return r.Stdout + r.Stderr
}

// undone runs sandboxfs undo, which must exit with status, and returns what it printed.
func undone(t *testing.T, s *testbed.Sandbox, status int, args ...string) string {
	t.Helper()
	r := s.Do(append([]string{"undo"}, args...)...)
	if r.Status != status {
		t.Fatalf("undo %q: %+v", args, r)
	}
	return r.Stdout + r.Stderr
}

func sessionNamed(said string) string {
	return regexp.MustCompile(`--session ([^\s,]+)`).FindStringSubmatch(said)[1]
}

func storeOf(s *testbed.Sandbox) string { return s.Home + "/.local/state/sandboxfs/history" }

const everyChange = `
	echo new > overwritten; echo more >> appended; truncate -s 1 truncated; sed -i s/was/is/ saved
	python3 -c 'import mmap; f = open("mapped", "r+b"); m = mmap.mmap(f.fileno(), 0); f.close(); m[:3] = b"MAP"; m.close()'
	rm deleted; mv renamed other; mv folder moved; echo x >> moved/deep/a; mv one swap; mv two one; mv swap two
	chmod 600 mode; touch -d 2001-01-01 time; setfattr -n user.note -v new noted; setfacl -m u:$(id -u):r noted
	ln -sfn elsewhere symlink; mkdir -p new/folder; echo x > new/folder/file; mkfifo fifo
	echo through >> linked; rm twin; ln mode third
	rm -r replaced; echo file > replaced; rm was-file; mkdir was-file; echo x > was-file/x
	rm -f locked; chmod u+w sealed; rm sealed/a; chmod 500 sealed; echo x > write-only`

func withEverything(s *testbed.Sandbox) {
	s.Host(`for f in overwritten appended truncated saved deleted renamed one two mode time noted linked was-file locked write-only; do echo "$f was" > $f; done
		seq 300000 > mapped; mkdir -p folder/deep folder/empty replaced sealed apart; echo a > folder/deep/a; echo b > folder/b; echo r > replaced/r
		ln -s target symlink; ln linked twin; ln linked apart/unused; setfattr -n user.note -v old noted; setfattr -n user.note -v gone deleted
		echo s > sealed/a; chmod 555 sealed; chmod 0 locked; chmod 200 write-only; chmod 755 deleted; touch -d 2020-02-02 . folder deleted saved`)
}

func TestEveryKindOfChangeIsUndoneAndRedone(t *testing.T) {
	testbed.NeedPrograms(t, "python3", "getfattr", "setfacl")
	for _, store := range []string{"beside", "elsewhere"} {
		t.Run(store, func(t *testing.T) {
			testbed.ForEachWay(t, func(t *testing.T, open opener) {
				s := open("", nil)
				t.Cleanup(func() { s.Host("chmod -R u+rwX .") })
				if store == "elsewhere" {
					smallDisk(t, storeOf(s), "20m")
					s.Own(t, s.Home)
				}
				withEverything(s)
				before := picture(s)
				s.Works(everyChange)
				after := picture(s)
				contains(t, undone(t, s, 0, "--dry-run"), "restore  deleted\n", "remove   new/folder/\n", "would restore")
				equal(t, "after a dry run", picture(s), after)
				said := undone(t, s, 0)
				equal(t, "after undo", picture(s), before)
				contains(t, undone(t, s, 0), "nothing to undo")
				undone(t, s, 0, "--session", sessionNamed(said))
				equal(t, "after undoing that", picture(s), after)
				if s.Mounted != nil {
					s.Unmount()
				}
			})
		})
	}
}

func TestUndoOpensFoldersThatTheAgentClosed(t *testing.T) {
	testbed.NeedPrograms(t, "getfattr")
	s := testbed.Ordinary().NewSandbox(t, "", files{"d/e/a": "a"})
	before := picture(s)
	s.Works("rm d/e/a; mkdir -p new/deep; echo x > new/deep/x; chmod 0 new/deep/x new/deep new d/e d")
	for _, args := range [][]string{{"diff"}, {"diff", "--stat"}} {
		said := s.Do(args...).Stdout
		contains(t, said, "new/deep/x", "permission denied")
		omits(t, said, "reversible")
	}
	undone(t, s, 0)
	equal(t, "after undo", picture(s), before)
}

func TestRemovingARepositoryIsUndoneWhole(t *testing.T) {
	testbed.NeedPrograms(t, "git", "go", "tar", "getfattr")
	s := testbed.Ordinary().NewSandbox(t, "extends: none", nil)
	withProject(t, s)
	s.Host("echo precious > untracked")
	before := picture(s)
	s.Works("rm -rf ./* .[!.]*")
	equal(t, "what is left", s.Host("ls -A"), "")
	contains(t, undone(t, s, 0), "more\n", "removed 0, left 0 alone")
	equal(t, "after undo", picture(s), before)
	equal(t, "git", s.Host("git fsck --strict; git status --porcelain"), "?? untracked\n")
}

func TestWhatTheHostChangedAfterwardsIsLeftAloneAndNamed(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open("", files{"edited": "first\n", "plain": "first\n", "deleted": "first\n", "renamed": "first\n"})
		s.Works("echo agent > edited; echo agent > plain; rm deleted; mv renamed moved; mkdir made; echo agent > made/a")
		if s.Mounted != nil {
			s.Unmount()
		}
		s.Host("echo person >> edited; echo person > deleted; echo person > made/b; echo person > saved; mv saved moved")
		contains(t, s.Do("diff").Stdout, "Someone else has changed edited since")
		contains(t, undone(t, s, 1), "leave    edited: someone else has changed it since; --force", "leave    deleted: someone",
			"leave    made/: it holds 'b'", "leave    renamed: it is now 'moved'")
		equal(t, "the tree", s.Host("grep -r . | sort"), "deleted:person\nedited:agent\nedited:person\nmade/b:person\nmoved:person\nplain:first\n")
		forced := undone(t, s, 1, "--force")
		equal(t, "the tree, by force", s.Host("grep -r . | sort"), "deleted:first\nedited:first\nmade/b:person\nplain:first\nrenamed:person\n")
		undone(t, s, 0, "--session", sessionNamed(forced))
		s.Holds("edited", "agent\nperson\n")
	})
}

func TestWhatAPersonWroteDuringTheSessionSurvivesItsRemoval(t *testing.T) {
	s, _ := mounted(t, "", files{"old": "first\n"})
	s.Works("echo agent > made; mv old moved")
	s.Host("echo person > made; echo person > saved; mv saved moved")
	s.Works("cat made moved; rm made; echo junk > moved")
	contains(t, undone(t, s, 1), "leave    made: someone else changed it during the session", "leave    old: someone else")
	equal(t, "the tree", s.Host("grep -r . | sort"), "made:person\nold:person\n")
}

func TestUndoGoesBackToAPersonsVersionAndOnlyForceGoesFurther(t *testing.T) {
	s, _ := mounted(t, "", files{"edited": "first\n", "deleted": "first\n"})
	s.Works("echo agent >> edited; rm deleted; echo agent > made; echo agent > moved")
	s.Host("echo superseded > edited")
	s.Works("echo junk > edited")
	s.Host("for f in edited deleted made moved; do echo \"person's $f\" > $f; done")
	awaitHostEdits(t, s)
	s.Works("rm edited; echo junk > deleted; sed -i s/p/x/ made; mv moved other; rm other")
	contains(t, s.Do("diff", "deleted").Stdout, "Someone else has changed deleted", "-first\n+junk\n")
	const theirs = "deleted:person's deleted\nedited:person's edited\nmade:person's made\nmoved:person's moved\n"
	equal(t, "paths named", strings.Count(undone(t, s, 1), "someone else changed it during the session"), 4)
	equal(t, "the tree", s.Host("grep -r . | sort"), theirs)

	var versions []string
	for _, found := range regexp.MustCompile(`changed '(\w+)' between .* kept as (.*)`).FindAllStringSubmatch(undone(t, s, 0, "--force"), -1) {
		versions = append(versions, found[1]+":"+s.Host("cat "+found[2]))
	}
	slices.Sort(versions)
	equal(t, "the versions", strings.Join(versions, ""), theirs)
	equal(t, "the tree, by force", s.Host("grep -r . | sort"), "deleted:first\nedited:first\n")
	contains(t, undone(t, s, 0), "nothing to undo")
}

func TestAPersonsEditStaysWhateverTheSessionDoesAroundIt(t *testing.T) {
	for name, c := range map[string]struct{ before, after string }{
		"held open":                {"exec 3<>k/a", "true"},
		"written and held open":    {"exec 3>>k/a; echo agent >&3", "true"},
		"written on both sides":    {"exec 3>>k/a; echo agent >&3", "echo later >&3"},
		"a large one held open":    {"exec 3<>k/large", "true"},
		"its folder renamed":       {"echo agent >> k/a", "mv k k2"},
		"renamed":                  {"echo agent >> k/a", "mv k/a k/b"},
		"its mode changed":         {"echo agent >> k/a", "chmod +x k/a"},
		"touched":                  {"echo agent >> k/a", "touch k/a"},
		"saved by rename, linked":  {"sed -i s/first/agent/ k/a", "ln k/a k/b"},
		"renamed at a later point": {"echo agent >> k/a", "sandboxfs checkpoint; mv k/a k/b"},
	} {
		t.Run(name, func(t *testing.T) {
			testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
				s := u.NewSandbox(t, "", files{"k/a": "first\n", "k/large": strings.Repeat("x\n", 1<<20)})
				inside := startPaused(t, s.Inside(c.before+"; touch ready; echo; cat; "+c.after))
				theirs := s.Host("echo MINE | tee -a k/a >> k/large; cksum k/*")
				inside.finish()
				contains(t, undone(t, s, 1), "someone else")
				equal(t, "the tree", s.Host("cksum k/*; ls"), theirs+"k\n")
			})
		})
	}
}

func TestAnUndoDuringTheSessionSparesAnEditToAFileThatIsStillOpen(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", files{"a": "first\n"})
	inside := startPaused(t, s.Inside("exec 3>>a; echo agent >&3; echo; cat"))
	defer inside.finish()
	s.Host("echo MINE >> a")
	if !testbed.Eventually(func() bool { return strings.Contains(s.Do("undo", "--dry-run").Stdout, "leave    a: someone else") }) {
		t.Error("undo would revert the edit")
	}
}

func TestAFoldersRenameIsUndoneByOneRename(t *testing.T) {
	testbed.NeedPrograms(t, "getfattr")
	long := strings.Repeat("a", 100)
	for name, c := range map[string]struct{ host, agent string }{
		"plain":                   {"true", "mv src lib"},
		"changed afterwards":      {"true", "mv src lib; mv lib/deep lib/other; echo x >> lib/a; echo x > lib/new"},
		"made again":              {"true", "mv src old; mkdir src; echo x > src/a"},
		"out of a removed folder": {"true", "mv src/deep .; rm -r src"},
		"with a closed folder":    {"chmod 0 src/deep", "mv src lib"},
		"past the longest path":   {"d=src/deep; for i in $(seq 40); do d=$d/" + long + "; done; mkdir -p $d; echo x > $d/f", "mv src " + long + long},
	} {
		t.Run(name, func(t *testing.T) {
			s := testbed.Ordinary().NewSandbox(t, "", files{"src/a": "a", "src/deep/b": "b"})
			s.Host(c.host)
			const identity = "stat -c %i src/deep"
			before := picture(s)
			inode := s.Host(identity)
			s.Works(c.agent)
			foretold := undone(t, s, 0, "--dry-run")
			contains(t, foretold, "moved back from ")
			omits(t, foretold, "leave  ")
			undone(t, s, 0)
			equal(t, "the tree", picture(s), before)
			equal(t, "the folder's inode", s.Host(identity), inode)
		})
	}
}

func TestAFileThatThePersonEditedInARenamedFolderStaysWhereItIs(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", files{"src/a": "a\n", "src/b": "b\n"})
	s.Works("mv src lib")
	s.Host("echo mine >> lib/a")
	contains(t, undone(t, s, 1), "leave    lib/a: someone else")
	equal(t, "the tree", s.Host("grep -r . | sort"), "lib/a:a\nlib/a:mine\nsrc/b:b\n")
}

func TestAPersonsFileComesBackWithTheAgentsFolderThatHeldIt(t *testing.T) {
	s, _ := mounted(t, "", files{"old/a": "first\n"})
	s.Works("mkdir -p stays gone/deep moves; echo agent > stays/a; mv old new")
	s.Host("for d in stays gone/deep moves new; do echo person > $d/p; done")
	if !testbed.Eventually(func() bool { return s.Sh("cat */p gone/deep/p").Stdout == strings.Repeat("person\n", 4) }) {
		t.Fatal("the mount does not show the person's files")
	}
	s.Works("rm stays/p; rm -r gone new; mv moves moved")
	undone(t, s, 0)
	equal(t, "the tree", s.Host("grep -r . | sort"), "gone/deep/p:person\nmoves/p:person\nnew/p:person\nold/a:first\nstays/p:person\n")
}

func TestWorkAfterAnUndoInALiveSessionIsUndoneToo(t *testing.T) {
	testbed.NeedPrograms(t, "getfattr")
	for name, scripts := range map[string][2]string{
		"renamed and altered": {"mv a c; chmod 600 c", "echo junk > a"},
		"renamed over":        {"mv b a", "echo junk > a; rm b"},
		"swapped":             {"mv a t; mv b a; mv t b; chmod 600 a b", "echo junk > a; rm b"},
		"removed":             {"rm a; echo x > b", "rm a b"},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := mounted(t, "", files{"a": "A", "b": "BB"})
			before := picture(s)
			for _, script := range scripts {
				if !testbed.Eventually(func() bool { return s.Sh("ls; cat a b").Stdout == "a\nb\nABB" }) {
					t.Fatal("the mount does not show the undo")
				}
				s.Works(script)
				if !testbed.Eventually(func() bool { return !strings.Contains(s.Do("diff").Stdout, "Someone else") }) {
					t.Fatal("the journal does not catch up")
				}
				omits(t, undone(t, s, 0), "someone else")
				equal(t, "after "+script, picture(s), before)
			}
		})
	}
}

// The fault that this guards against needs FUSE passthrough, and a filesystem that reuses inode numbers, as ext4 does.
func TestANewFileIsNotTakenForAMappedOneWhoseInodeItGot(t *testing.T) {
	s, _ := mounted(t, "", nil)
	s.Host("for i in $(seq 20); do truncate -s 1M old$i; done")
	s.Works("for i in $(seq 20); do : 3<>old$i; done")
	s.Host("mkdir new; for i in $(seq 100); do rm -f old$i; echo person > p$i; mv p$i new; done")
	s.Works("rm -r new")
	undone(t, s, 0, "new")
	equal(t, "the person's files", s.Host("cat new/*"), strings.Repeat("person\n", 100))
}

func TestUndoSparesAPersonsEditUnderALinkThatTheAgentLeftAlone(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "", files{"removed": "first\n", "renamed": "first\n"})
	s.Host("ln removed edited; ln renamed closed")
	s.Works("rm removed; mv renamed moved")
	s.Host("echo person > edited; chmod 600 closed")
	contains(t, undone(t, s, 1), "restore  removed\n", "leave    moved: someone else")
	equal(t, "the tree", s.Host("grep -r . | sort; stat -c %a closed"), "closed:first\nedited:person\nmoved:first\nremoved:first\n600\n")
	contains(t, undone(t, s, 0, "removed"), "nothing to undo")
}

func TestANameThatWasPutBackByHandGetsItsOtherLinkAgain(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "", files{"a": "first"})
	s.Host("ln a b")
	s.Works("rm a; mv b c")
	s.Host("mv c b")
	undone(t, s, 0)
	equal(t, "the tree", s.Host("stat -c '%n %h' *; cat a"), "a 2\nb 2\nfirst")
}

func TestAnUndoThatRunsOutOfRoomSaysWhereThingsStandAndCanBeFinished(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "", nil)
	smallDisk(t, s.Root, "1m")
	smallDisk(t, s.Home+"/.local/state", "1500k")
	s.Host("echo first > a; seq 100000 > large")
	s.Works("mv a backup; rm large; head -c 600k /dev/zero > a")
	s.Host("rm ~/.local/state/sandboxfs/reserve; cat /dev/zero > ~/.local/state/filler || true")
	contains(t, undone(t, s, 2), "is full, and undo needs room")
	s.Host("rm ~/.local/state/filler")
	said := undone(t, s, 1)
	contains(t, said, "leave    large: it cannot be put back: no space left on device; it is incomplete until the next undo")
	s.Holds(regexp.MustCompile(`leave    a: .* waits in '(.*)'`).FindStringSubmatch(said + "leave    a:  waits in 'nowhere'")[1], "first\n")
	undone(t, s, 0, "--force")
	equal(t, "the tree", s.Host("ls -A; cat a; seq 100000 | cmp - large"), "a\nlarge\nfirst\n")
}

func TestUndoTakesOnlyTheNamedPathsAndTheirOtherEnds(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "", files{"src/a": "a", "src/deep/b": "b", "src/deep/c": "c", "name": "n", "same": "s"})
	s.Works("echo x > src/a; rm -r src/deep; mv name other; echo x > new")
	inSrc := s.Command("sandboxfs", "undo", "deep/b", "../other")
	inSrc.Dir = s.Root + "/src"
	equal(t, "status", s.Finish(inSrc).Status, 0)
	equal(t, "the tree", s.Host("grep -r . | sort"), "name:n\nnew:x\nsame:s\nsrc/a:x\nsrc/deep/b:b\n")
	contains(t, undone(t, s, 0, "same"), "nothing to undo")
	contains(t, undone(t, s, 2, "sarc"), "'sarc' does not exist")
	contains(t, undone(t, s, 2, "../x"), "outside the session's root")
	undone(t, s, 0)
	equal(t, "the rest", s.Host("grep -r . | sort"), "name:n\nsame:s\nsrc/a:a\nsrc/deep/b:b\nsrc/deep/c:c\n")
}

func TestSessionsAreUndoneNewestFirst(t *testing.T) {
	testbed.NeedPrograms(t, "getfattr")
	s := testbed.Self().NewSandbox(t, "", files{"d/a": "a", "d/b": "b"})
	before := picture(s)
	s.Do("run", "--session", "one", "--", "mv", "d", "e")
	s.Do("run", "--session", "two", "--", "sh", "-c", "sed -i s/a/x/ e/a; rm e/b")
	contains(t, undone(t, s, 1, "--session", "one", "--dry-run"), "leave    e/a: someone else")
	undone(t, s, 0)
	undone(t, s, 0, "--session", "one")
	equal(t, "after both", picture(s), before)
}

func TestUndoFollowsNoSymlinkThatTheAgentLeft(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open("", files{"d/f": "first", "file": "first"})
		files{"outside/f": "outside"}.WriteIn(t, s.Home)
		s.Own(t, s.Home)
		outside := testbed.TakeSnapshot(t, s.Home+"/outside")
		s.Works(`echo x > d/new; rm -r d file; ln -s "$HOME/outside" d; ln -s "$HOME/outside/f" file`)
		omits(t, s.Do("diff").Stdout, "+outside", "-outside")
		undone(t, s, 0, "--force", "d/f")
		undone(t, s, 0)
		equal(t, "the tree", s.Host("grep -r . | sort"), "d/f:first\nfile:first\n")
		equal(t, "outside", outside.Diff(testbed.TakeSnapshot(t, s.Home+"/outside")), "")
	})
}

func TestAKeptFileCannotBeWrittenThroughWhatStillHoldsIt(t *testing.T) {
	testbed.NeedPrograms(t, "python3")
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open("", files{"writer": "first", "reader": "first", "path": "first", "replaced": "first", "host": "first"})
		host, err := os.OpenFile(filepath.Join(s.Root, "host"), os.O_WRONLY, 0)
		must(t, err)
		s.Works(`python3 -c '
import os
held = [os.open(n, f) for n, f in [("writer", os.O_WRONLY), ("reader", os.O_RDONLY), ("path", os.O_PATH), ("replaced", os.O_PATH)]]
for name in "writer", "reader", "path", "host": os.unlink(name)
open("new", "w").close(); os.rename("new", "replaced")
for fd in held:
    assert os.fstat(fd).st_nlink == 0
    try: open(f"/proc/self/fd/{fd}", "w").write("spoilt")
    except OSError: assert fd in held[2:]'`)
		_, err = host.WriteString("spoilt")
		must(t, err)
		must(t, host.Close())
		undone(t, s, 0)
		equal(t, "the tree", s.Host("cat writer reader path replaced host"), strings.Repeat("first", 5))
	})
}

func TestUndoWorksBeneathALiveMountOverItsOwnRoot(t *testing.T) {
	testbed.NeedRoot(t)
	s := testbed.Self().NewSandbox(t, "rules: [{path: drop/**, allow: [read, search, mutate-content]}]", files{"drop/old": "first"})
	equal(t, "mount", s.Do("mount", "--detach", "--policy", s.PolicyFile(), s.Root, s.Root).Status, 0)
	t.Cleanup(func() {
		unmount := s.Command("sandboxfs", "unmount", s.Root)
		unmount.Dir = "/"
		equal(t, "unmount", s.Finish(unmount).Status, 0)
	})
	s.Host("echo x > drop/old; echo x > drop/new")
	undone(t, s, 0)
	if !testbed.Eventually(func() bool { return s.Host("ls drop; cat drop/old") == "old\nfirst" }) {
		t.Error("the mount does not show the undo:", s.Host("grep -r ."))
	}
}

func TestFilesOnAFilesystemBeneathTheRootAreUndone(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "", nil)
	smallDisk(t, s.Root+"/disk", "1m")
	s.Host("mkdir disk/d; echo a > disk/d/a; echo b > disk/b")
	s.Works("mv disk/d disk/e; rm disk/b")
	undone(t, s, 0)
	equal(t, "the tree", s.Host("grep -r . | sort; ls -A"), "disk/b:b\ndisk/d/a:a\ndisk\n")
}
