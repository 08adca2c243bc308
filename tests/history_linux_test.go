package tests

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func TestWhereHistoryIsNotRequiredALossGoesAheadAndIsReportedEverywhere(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "history: {max_file_size: 1KiB, required: false}",
		files{"large": strings.Repeat("x", 2048), "opened": strings.Repeat("x", 2048), "small": "s"})
	const why = "at 2 KiB it is over history's max_file_size of 1 KiB"
	r := s.Do("run", "--policy", s.PolicyFile(), "--report", s.Home+"/report", "--", "sh", "-c", "rm large small; : 3<>opened")
	contains(t, r.Stderr, "the change to 'large' is not reversible: "+why)
	s.Lacks("large")
	recorded(t, s.Log(), map[string]any{"verdict": "allow", "op": "unlink", "path": "large", "guard": "history", "not_reversible": true})
	contains(t, s.Host("cat ~/report"), `"not_reversible":[{"path":"large"`)
	equal(t, "diff's status", s.Do("diff").Status, 1)
	diff := s.Do("diff").Stdout
	contains(t, diff, "Not reversible: large was deleted, and "+why)
	omits(t, diff, "opened")
	contains(t, s.Do("diff", "--stat").Stdout, "not reversible: "+why)
	contains(t, undone(t, s, 1), "leave    large: its earlier content was not kept: "+why)
	s.Holds("small", "s")
}

func TestRequiredHistoryRefusesWhatItCannotKeep(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open("history: {max_file_size: 1KiB, required: true, exclude: build}", files{"large": strings.Repeat("x", 2048), "small": "s", "build/": ""})
		for _, script := range []string{"rm large", "echo x > large", "echo x >> large", "truncate -s 0 large", "mv small large", "mv large build"} {
			s.Refuses(script, "it could not be undone, and history is required: at 2 KiB")
		}
		s.Works("mv large moved; chmod 600 moved; rm small")
		undone(t, s, 0)
		equal(t, "the tree", s.Host("stat -c '%n %a %s' large small"), "large 644 2048\nsmall 644 1\n")
		contains(t, s.Do("run", "--policy", s.PolicyFile(), "--history=off", "--", "true").Stderr, "leave out --history=off")
	})
}

func TestUndoLeavesWhatItCouldNotKeepItself(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "history: {max_file_size: 1KiB, required: false}", files{"large": strings.Repeat("x", 2048)})
	s.Works("cp large copy; rm large")
	contains(t, undone(t, s, 1), "leave    copy: this undo could not be undone")
	s.Holds("copy", strings.Repeat("x", 2048))
	undone(t, s, 1, "--force")
	s.Lacks("copy")
}

func TestOlderSessionsOfARootMakeWayAndThenTheStoreIsFull(t *testing.T) {
	const policy = "history: {max_size: 100KiB, required: false}"
	content := strings.Repeat("x", 40<<10)
	s := testbed.Self().NewSandbox(t, policy, files{"a": content, "b": content, "c": content, "d": content, "e": content, "f": content, "other/g": content})
	remove := func(id, root string, names ...string) string {
		return s.Do(append([]string{"run", "--policy", s.PolicyFile(), "--root", root, "--session", id, "--", "rm"}, names...)...).Stderr
	}
	remove("apart", "other", "g")
	remove("one", ".", "a")
	remove("two", ".", "b")
	omits(t, remove("three", ".", "c"), "not reversible")
	contains(t, undone(t, s, 2, "--session", "one"), "has been pruned")
	contains(t, s.Do("status", "--session", "one").Stdout, "history   pruned")
	undone(t, s, 0, "--session", "two", "--dry-run")
	contains(t, remove("four", ".", "d", "e", "f"), "'f' is not reversible: history is full, at its max_size of 100 KiB")
	equal(t, "the store", s.Host("ls -A "+storeOf(s)), "apart\nfour\n")
	var status struct {
		Bytes int `json:"history_bytes"`
	}
	must(t, json.Unmarshal([]byte(s.Do("status", "--json").Stdout), &status))
	equal(t, "the space used", fmt.Sprintln(status.Bytes), s.Host("cd "+storeOf(s)+"/four; cat journal.jsonl kept/* | wc -c"))
}

func TestAnUndoLeavesOlderSessionsTheirHistory(t *testing.T) {
	content := strings.Repeat("x", 60<<10)
	s := testbed.Self().NewSandbox(t, "history: {max_size: 100KiB}", files{"precious": content, "other": content})
	s.Do("run", "--policy", s.PolicyFile(), "--session", "one", "--", "rm", "precious")
	s.Works("cp other copy")
	s.Host(`sed -i 's/"keep_ns":[0-9]*/"keep_ns":1/' ` + storeOf(s) + "/one/about.json")
	undone(t, s, 0)
	undone(t, s, 0, "--session", "one")
	s.Lacks("copy")
	s.Holds("precious", content)
}

func TestHistoryExpiresByItsOwnSettingAndNeverWhileLive(t *testing.T) {
	s, _ := mounted(t, "history: {keep: 1ms}", files{"a": "a", "b": "b", "c": "c"}, "--session", "live")
	s.Works("rm a")
	s.Do("run", "--session", "long", "--", "rm", "b")
	s.Do("run", "--policy", s.PolicyFile(), "--session", "short", "--", "rm", "c")
	if !testbed.Eventually(func() bool {
		s.Do("run", "--", "true")
		return s.Host("ls -A "+storeOf(s)) == "live\nlong\n"
	}) {
		t.Error("the store holds", s.Host("ls -A "+storeOf(s)))
	}
	contains(t, s.Do("log", "--session", "short").Stdout, "unlink")
}

func TestNothingIsStoredForReadsNewFilesOrExcludedPaths(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "history: {exclude: ['**/build']}", files{"a": "a", "b": "b", "x/build/out": "old"})
	s.Works("cat a; ls -R")
	contains(t, undone(t, s, 0), "changed nothing")
	if _, err := os.Stat(storeOf(s)); err == nil {
		t.Error("reading made a store")
	}
	s.Works("echo 1 > new; echo 2 > new; sed -i s/2/3/ new; mv new newer; echo new > x/build/out; mv a c; chmod 600 b")
	equal(t, "what is kept", s.Host("find "+storeOf(s)+" -path '*/kept/*'"), "")
	undone(t, s, 0)
	s.Works("mv a x/build; echo spoilt > x/build/a")
	undone(t, s, 0)
	equal(t, "the tree", s.Host("grep -r . | sort"), "a:a\nb:b\nx/build/a:spoilt\nx/build/out:new\n")
}

func TestHistoryCanBeTurnedOffButNotByAClonedPolicy(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "", files{"a": "a", "b": "b"})
	s.Do("run", "--history=off", "--", "rm", "a")
	contains(t, undone(t, s, 2), "ran with --history=off")
	for _, key := range []string{"exclude: '**'", "max_size: 1", "keep: 1s", "max_file_size: 1TB"} {
		files{".sandboxfs.yaml": "history: {" + key + "}"}.WriteIn(t, s.Root)
		r := s.Do("run", "--", "rm", "b")
		equal(t, key, r.Status, 125)
		contains(t, r.Stderr, ".sandboxfs.yaml:1", "sandboxfs trust")
	}
	files{".sandboxfs.yaml": "history: {required: true}"}.WriteIn(t, s.Root)
	files{".config/sandboxfs/config.yaml": "\ufeffHistory:\r\n  Max-File-Size: 1 b\r\n"}.WriteIn(t, s.Home)
	s.Host("echo more >> b")
	s.Refuses("rm b", "max_file_size of 1 bytes")
}

func TestAFullDiskUnderHistoryIsSaidAndSpoilsNothingThatWasKept(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "history: {required: false}", files{"small": "s", "large": strings.Repeat("x", 100<<10), "last": "l"})
	smallDisk(t, storeOf(s), "32k")
	r := runWith(s, "rm small large; for i in $(seq 500); do : > new$i; done; rm last")
	contains(t, r.Stderr, "'large' is not reversible: history has no room for its 100 KiB", "'last' is not reversible: history cannot be written")
	s.Host("mount -o remount,size=1m " + storeOf(s))
	diff := s.Do("diff")
	contains(t, diff.Stdout, "Not reversible: large was deleted", "Not reversible: last was deleted")
	equal(t, "diff's status", diff.Status, 1)
	contains(t, undone(t, s, 1), "later changes are missing", "leave    large: ", "leave    last: its change was not kept")
	s.Holds("small", "s")
}

func TestADestructiveChangeThatCannotBeKeptIsPutToThePerson(t *testing.T) {
	large := strings.Repeat("x", 100<<10)
	s := testbed.Self().NewSandbox(t, "", files{"removed": large, "rewritten": large, "replaced": large, "small": "s"})
	smallDisk(t, storeOf(s), "128k")
	s.Mount()
	for _, script := range []string{"rm removed", "echo x > rewritten", "mv small replaced"} {
		contains(t, s.Refuses(script, "it could not be undone, so it needs approval: history has no room").Stderr, "sandboxfs approve")
	}
	answer(t, s, "approve", asks(t, s, "rm removed"))
	asks(t, s, "rm rewritten")
	s.Works("rm removed")
	s.Lacks("removed")

	// Fill the disk until the journal cannot grow either. Changes that destroy none of the user's data must still succeed.
	s.Works("for i in $(seq 1500); do : > new$i; done; echo x > own; chmod +x small; mv own renamed; rm renamed")
	asks(t, s, "rm small")
	s.Host("mount -o remount,size=10m " + storeOf(s))
	contains(t, undone(t, s, 1), "leave    removed: its earlier content was not kept")
	must(t, s.Mounted.Server.Process.Signal(syscall.SIGTERM))
	_, said := s.Mounted.Wait()
	contains(t, said, "the session's record is incomplete")
}

func TestALargeOrSparseFileIsKeptWithoutFillingTheDisk(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "", nil)
	dir := filepath.Dir(s.Root)
	smallDisk(t, dir+"/disk", "100m")
	s.Root = dir + "/disk/root"
	s.Env = append(s.Env, "XDG_STATE_HOME="+dir+"/disk/state")
	must(t, os.Mkdir(s.Root, 0o755))
	const sums = "stat -c '%n %s %b' *; head -c 61M large | cksum; head -c 2M sparse | cksum; tail -c 4 sparse"
	before := s.Host("head -c 60M /dev/urandom > large; truncate -s 1M sparse; echo mid >> sparse; truncate -s 9G sparse; echo end >> sparse; " + sums)
	s.Works("rm large; echo x > sparse")
	undone(t, s, 0)
	equal(t, "after undo", s.Host(sums), before)
}

func TestGeneratedFoldersAreKeptWhileThereIsRoomAndNeverAskedAbout(t *testing.T) {
	testbed.NeedPrograms(t, "git")
	blob := strings.Repeat("x", 40<<10)
	s := testbed.Self().NewSandbox(t, "history: {max_size: 100KiB}", files{
		".gitignore": "node_modules\ntarget/\ncache\ndata\n", "Cargo.toml": "", "source": blob, "moved": blob,
		"node_modules/a": blob, "target/a": blob, "cache/a": blob, "cache/CACHEDIR.TAG": "Signature: 8a477f597d28d172789f06886806bc55",
		"env/.gitignore": "*", "env/pyvenv.cfg": "", "env/z": blob, "data/a": blob, "src/pyvenv.cfg": "", "src/a": blob, "tracked/node_modules/a": blob,
	})
	s.Host("git init -q; git add -f tracked")
	s.Mount()
	s.Works("rm -r node_modules")
	omits(t, s.Do("undo", "--dry-run").Stdout, "leave  ")
	s.Works("mv moved target; sandboxfs checkpoint; rm -r target/a cache; rm env/.gitignore env/pyvenv.cfg env/z; rm source data/a")
	s.Works("echo src >> .gitignore; echo '*' > src/.gitignore; cp /dev/null data/pyvenv.cfg")
	for _, name := range []string{"src/a", "tracked/node_modules/a", "target/moved"} {
		asks(t, s, "rm "+name)
	}
	contains(t, undone(t, s, 1), "restore  source\n", "restore  data/a\n",
		"leave    node_modules/a: its earlier content was not kept: it lies in a generated folder")
	s.Holds("source", blob)
}

func TestAnAgentThatFillsTheDiskCanRemoveItsOwnFileAndBeUndone(t *testing.T) {
	for name, script := range map[string]string{
		"removed":                    "rm big; echo again > other",
		"removed after a checkpoint": "sandboxfs checkpoint >/dev/null; rm big; echo again > other",
		"left there":                 "cat /dev/zero >> big 2>/dev/null; true",
	} {
		t.Run(name, func(t *testing.T) {
			s := testbed.Self().NewSandbox(t, "", nil)
			dir := filepath.Dir(s.Root)
			smallDisk(t, dir+"/disk", "8m")
			s.Root = dir + "/disk/root"
			s.Env = append(s.Env, "XDG_STATE_HOME="+dir+"/disk/state")
			must(t, os.Mkdir(s.Root, 0o755))
			before := s.Host("for i in $(seq 100); do echo $i > s$i; done; echo first > edited; grep -r . | sort")
			equal(t, "the agent", s.Sh("echo more >> edited; cat /dev/zero > big 2>/dev/null; set -e; rm s*; set +e; "+script), testbed.Result{})
			undone(t, s, 0)
			equal(t, "after undo", s.Host("grep -r . | sort"), before)
		})
	}
}

func TestHistoryHasDescriptorsHoweverManyTheSandboxHolds(t *testing.T) {
	testbed.NeedPrograms(t, "python3")
	s := testbed.Self().NewSandbox(t, "", files{"a": "a", "b": "precious"})
	equal(t, "the opens that failed", s.Host(`ulimit -n 256; sandboxfs run -q -- python3 -c '
import errno, os
try:
    while True: os.open("a", os.O_RDWR)
except OSError as e: print(errno.errorcode[e.errno])
os.unlink("b")'`), "EMFILE\n")
	undone(t, s, 0)
	s.Holds("b", "precious")
}

func TestTheAgentCanNeitherReadHistoryNorUndo(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, "", files{"a": "earlier"})
		s.Env = append(s.Env, "XDG_STATE_HOME="+s.Root+"/state")
		s.Works("rm a")
		equal(t, "what the host finds", s.Host("grep -rh earlier state/sandboxfs/history"), "earlier\n")
		r := s.Sh("grep -rs earlier . ~; cat state/sandboxfs/history/*/kept/*; sandboxfs diff; sandboxfs undo")
		omits(t, r.Stdout, "earlier")
		contains(t, r.Stderr, "hidden inside a sandbox")
		s.Lacks("a")
	})
}

func TestAStoreOfAnotherVersionIsRefusedAndKept(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "", files{"a": "a"})
	s.Works("rm a")
	s.Host(`sed -i 's/"v":2/"v":3/; s/"keep_ns":[0-9]*/"keep_ns":1/' ` + storeOf(s) + "/*/about.json")
	contains(t, undone(t, s, 2), "version 3")
	s.Works("true")
	equal(t, "what is kept", s.Host("cat "+storeOf(s)+"/*/kept/*"), "a")
}
