package tests

import (
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

const inboxRule = "rule 'sandbox/inbox/**' allows only move, read, search"

func TestOriginalsCanBeReadAndCopiedButNotChanged(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		sample := testbed.Sample(t)
		s := open(testbed.Example(t), sample)
		equal(t, "cat", s.Works("cat originals/a.csv"), sample["originals/a.csv"])
		equal(t, "grep", s.Works("grep -r west originals"), "originals/2025/b.csv:west,180\n")
		s.Works("cp originals/a.csv copy; cp -a originals tree; echo more >> copy; rm -r tree")
		s.Holds("copy", sample["originals/a.csv"]+"more\n")
		for _, script := range []string{
			"echo x > originals/a.csv", "echo x >> originals/a.csv", "sed -i s/north/x/ originals/a.csv",
			"touch originals/a.csv", "touch originals/new", "chmod 600 originals/a.csv", "truncate -s 0 originals/a.csv",
			"rm originals/a.csv", "mv originals/a.csv a.csv", "mv originals o", "rm -rf originals",
			"mkdir originals/new", "ln -s a.csv originals/s", "mv copy originals/", "mv copy originals/a.csv",
		} {
			s.Refuses(script, "rule 'sandbox/originals/**' denies mutate-")
		}
	})
}

func TestTheIndexCanBeKeptUpToDateButNotRemoved(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open(testbed.Example(t), testbed.Sample(t))
		s.Works("echo one > .index.json; echo two >> .index.json; sed -i s/one/1/ .index.json")
		s.Holds(".index.json", "1\ntwo\n")
		s.Refuses("rm .index.json", "rule 'sandbox/.index.json' denies delete — alternative: the file can still be changed in place")
		s.Refuses("mv .index.json other", "rule 'sandbox/.index.json' denies move")
	})
}

func TestTheInboxCanBePutAwayButNotChanged(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		sample := testbed.Sample(t)
		s := open(testbed.Example(t), sample)
		for _, script := range []string{"echo x > inbox/memo.txt", "sed -i s/a/b/ inbox/memo.txt", "rm inbox/memo.txt"} {
			s.Refuses(script, inboxRule)
		}
		s.Works("mv inbox/memo.txt filed/")
		s.Holds("filed/memo.txt", sample["inbox/memo.txt"])
		s.Lacks("inbox/memo.txt")
	})
}

func TestARefusalReachesAPipeAndTheLog(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open(testbed.Example(t), testbed.Sample(t))
		contains(t, s.Sh("sh -c 'rm originals/a.csv' 2>&1 | cat").Stdout,
			"sandboxfs: policy denied delete on 'originals/a.csv': rule 'sandbox/originals/**' denies mutate-structure"+
				" — alternative: read is still allowed — copy it out and work on the copy\nrm: ")
		record := recorded(t, s.Log(), map[string]any{
			"v": 1.0, "seq": 1.0, "verdict": "deny", "op": "unlink", "group": "mutate-structure", "tool": "delete",
			"path": "originals/a.csv", "guard": "rules", "rule": "sandbox/originals/**", "source": "policy.yaml:3", "command": "rm",
		})
		for _, key := range []string{"time", "session", "reason", "alternative", "pid", "policy"} {
			if record[key] == nil {
				t.Errorf("the record has no %s: %v", key, record)
			}
		}
	})
}

func TestEachAllowedChangeHasOneRecord(t *testing.T) {
	s, _ := mounted(t, "", files{"old": "x"})
	s.Works("{ echo 1; echo 2; echo 3; } > new; cat old; echo y >> old; mv new moved; mkdir d; rm old")
	var ops string
	for _, record := range s.Log() {
		ops += record["verdict"].(string) + " " + record["op"].(string) + " " + record["path"].(string) + "; "
	}
	equal(t, "log", ops, "allow create new; allow open old; allow rename new; allow mkdir d; allow unlink old; ")
}

func TestNotifyOffLeavesOnlyTheLog(t *testing.T) {
	s, _ := mounted(t, testbed.Example(t), testbed.Sample(t), "--notify=off")
	equal(t, "stderr", s.Sh("rm .index.json").Stderr, "rm: cannot remove '.index.json': Permission denied\n")
	recorded(t, s.Log(), map[string]any{"verdict": "deny", "path": ".index.json"})
}

func TestAuditOnlyRecordsAndLetsThroughAllButTheEssentials(t *testing.T) {
	policy := testbed.Example(t) + "  - {path: hidden, hide: true}\n"
	s, _ := mounted(t, policy, files{"originals/a": "a", "hidden": "h", "outside/b": "b", ".sandboxfs.yaml": "default: allow"},
		"--audit-only", "--scope", "originals", "--scope", "hidden", "--scope", ".sandboxfs.yaml")
	s.Works("cat originals/a; rm originals/a")
	s.Lacks("originals/a")
	recorded(t, s.Log(), map[string]any{"verdict": "deny", "op": "unlink", "enforced": false})
	recorded(t, s.Log(), map[string]any{"verdict": "allow", "op": "open", "tool": "read"})
	s.Refuses("rm outside/b", "scope")
	isHeld(t, s, "rm .sandboxfs.yaml", ".sandboxfs.yaml")
	s.Holds(".sandboxfs.yaml", "default: allow")
	contains(t, s.Sh("cat hidden").Stderr, "No such file")
}
