package tests

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func TestAChangeTooLargeToKeepGoesAheadAndIsReportedEverywhere(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "history: {max_file_size: 1KiB}", files{"large": strings.Repeat("x", 2048), "opened": strings.Repeat("x", 2048), "small": "s"})
	const why = "at 2 KiB it is over history's max_file_size of 1 KiB"
	r := s.Do("run", "--policy", s.PolicyFile(), "--report", s.Home+"/report", "--", "sh", "-c", "rm large small; : 3<>opened")
	contains(t, r.Stderr, "the change to 'large' is not reversible: "+why)
	s.Lacks("large")
	recorded(t, s.Log(), map[string]any{"verdict": "allow", "op": "unlink", "path": "large", "guard": "history", "not_reversible": true})
	contains(t, s.Host("cat ~/report"), `"not_reversible":[{"path":"large"`)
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
	s := testbed.Self().NewSandbox(t, "history: {max_file_size: 1KiB}", files{"large": strings.Repeat("x", 2048)})
	s.Works("cp large copy; rm large")
	contains(t, undone(t, s, 1), "leave    copy: this undo could not be undone")
	s.Holds("copy", strings.Repeat("x", 2048))
	undone(t, s, 1, "--force")
	s.Lacks("copy")
}

func TestOlderSessionsOfARootMakeWayAndThenTheStoreIsFull(t *testing.T) {
	const policy = "history: {max_size: 100KiB}"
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
		contains(t, r.Stderr, ".sandboxfs.yaml:1", "--policy")
	}
	files{".sandboxfs.yaml": "history: {required: true}"}.WriteIn(t, s.Root)
	files{".config/sandboxfs/config.yaml": "\ufeffHistory:\r\n  Max-File-Size: 1 b\r\n"}.WriteIn(t, s.Home)
	s.Host("echo more >> b")
	s.Refuses("rm b", "max_file_size of 1 bytes")
}

func TestAFullDiskUnderHistoryIsSaidAndSpoilsNothingThatWasKept(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "", files{"small": "s", "large": strings.Repeat("x", 100<<10), "last": "l"})
	smallDisk(t, storeOf(s), "32k")
	r := s.Do("run", "--", "sh", "-c", "rm small large; for i in $(seq 500); do : > new$i; done; rm last")
	contains(t, r.Stderr, "'large' is not reversible: it cannot be copied to history: no space left", "'last' is not reversible: history cannot be written")
	s.Host("mount -o remount,size=1m " + storeOf(s))
	contains(t, undone(t, s, 1), "later changes are missing")
	s.Holds("small", "s")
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
	s.Host(`sed -i 's/"v":1/"v":2/; s/"keep_ns":[0-9]*/"keep_ns":1/' ` + storeOf(s) + "/*/about.json")
	contains(t, undone(t, s, 2), "version 2")
	s.Works("true")
	equal(t, "what is kept", s.Host("cat "+storeOf(s)+"/*/kept/*"), "a")
}
