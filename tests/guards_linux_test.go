package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func TestPathAllowlistRefusesWhatIsOffItsLists(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "guards: {path_allowlist: {read: [a/src, out], write: out, patch: [out, a/src/main.c]}}",
		files{"a/src/main.c": "m", "a/src/b.c": "b", "a/notes": "n"})
	equal(t, "what is seen", s.Works("mkdir out; cp a/src/b.c out; echo x >> a/src/main.c; ls a"), "src\n")
	s.Refuses("cat a/notes", "not on the allowlist for read, which has a/src, out")
	s.Refuses("echo x > a/src/b.c", "not on the allowlist for patch")
	s.Refuses("rm a/src/main.c", "not on the allowlist for write")
	for _, told := range []string{s.Do("policy", "explain", "--policy", s.PolicyFile()).Stdout, s.Works("cat .sandboxfs/README")} {
		contains(t, told, "a/src, out: nothing else can be read or searched", "out: nothing else can be made, moved or deleted",
			"out, a/src/main.c: nothing else can be edited")
		omits(t, told, "allows everything")
	}
}

func TestToolAccessRefusesAToolEverywhere(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "guards: {tool_access: {block: delete, ask: link}}\nrules: [{path: a, allow: [read, mutate-structure]}]",
		files{"a": "a"})
	s.Works("cp a b; mv b c")
	s.Refuses("rm a", "delete is blocked everywhere")
	s.Refuses("ln -s a d", "every use of link needs approval")
}

func TestVelocityStopsABurstExactlyAndThroughAReload(t *testing.T) {
	s, _ := mounted(t, "guards: {velocity: {delete: {max: 50, window: 1h}, create_dir: {max: 1, window: 1ms}, skip_paths: tmp}}", nil)
	s.Works("for i in 1 2 3; do mkdir d$i; sleep 0.01; done; mkdir tmp; seq 200 | xargs touch; (cd tmp; seq 100 | xargs touch); rm -r tmp")
	contains(t, s.Sh("seq 200 | xargs -n 10 -P 8 rm").Stderr, "the limit of 50 × delete in 1h has been reached")
	equal(t, "what is left", s.Host("find . -type f | wc -l"), "150\n")
	equal(t, "reload", s.Do("policy", "reload").Status, 0)
	s.Refuses("rmdir d1", "the limit of 50")
	contains(t, s.Works(".sandboxfs/bin/sandboxfs inspect d1; cat .sandboxfs/README"), "has been reached", "besides, at most 1 × create_dir in 1ms")
}

func TestDataFlowHoldsASessionToItsBudgets(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		large := strings.Repeat("x", 2<<20)
		s := open("guards: {data_flow: {max_bytes_read: 5MiB}}", files{"large": large})
		r := s.Sh("for i in 1 2 3 4; do cat large | wc -c; done")
		contains(t, r.Stderr, "past this session's budget of 5 MiB read")
		if counts := strings.Fields(r.Stdout); counts[1] != fmt.Sprint(len(large)) || counts[2] == counts[1] || counts[3] != "0" {
			t.Errorf("read %q", counts)
		}
		s = open("guards: {data_flow: {max_bytes_written: 3MiB}}", files{"large": large, "old": "earlier"})
		contains(t, s.Sh("cp large copy; cp large old").Stderr, "budget of 3 MiB written; the file is as it was")
		s.Holds("copy", large)
		s.Holds("old", "earlier")
	})
}

func TestARefusedReadIsAnErrorAndNotTheEndOfTheFile(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open("guards: {data_flow: {max_bytes_read: 1MiB}}", files{"large": strings.Repeat("line\n", 400_000)})
		keepsOut(t, s, "sed -i s/line/text/ large", "read error on large: Permission denied")
	})
}

func TestChangingAFilesModeDoesNotChargeItsReadsAgain(t *testing.T) {
	testbed.NeedPrograms(t, "perl")
	s := testbed.Ordinary().NewSandbox(t, "guards: {data_flow: {max_bytes_read: 3MiB}}", files{"f": strings.Repeat("x", 1<<20)})
	s.Works(`perl -e 'open F, "f"; for (1..8) { sysseek F, 0, 0; sysread(F, $b, 1<<20) == 1<<20 or die $!; chmod 0644, "f" }'`)
}

func TestSequenceWantsAFileReadBeforeItIsOverwritten(t *testing.T) {
	testbed.NeedPrograms(t, "git")
	s := testbed.Ordinary().NewSandbox(t, "guards: {sequence: {required_predecessors: {write: read}, forbidden_transitions: [{from: delete, to: write}]}}",
		files{"a": "a", "b": "b", "c": "c"})
	s.Refuses("echo x > a", "write of a file needs an earlier read of it in this session — alternative: read it first")
	keepsOut(t, s, "echo x > new; mv new a || rm new", "needs an earlier read")
	s.Works("cat a; echo x > a; sed -i s/b/y/ b; echo again > b; echo 1 > new; echo 2 > new; mv new newer; echo 3 > newer; " +
		"git init -q; git add -A; git commit -qm a")
	contains(t, s.Sh("rm c; echo x > c").Stderr, "write of a file may not come straight after delete of it")
	s.Lacks("c")
}

func TestAnExchangeDoesNotGiveAnUnreadFileTheOthersPast(t *testing.T) {
	testbed.NeedPrograms(t, "perl")
	s := testbed.Self().NewSandbox(t, "guards: {sequence: {required_predecessors: {edit: read}}}", files{"a": "unread"})
	exchange := fmt.Sprintf(`perl -e 'exit syscall %d, %d, $x = "new", %[2]d, $y = "a", %d'`, unix.SYS_RENAMEAT2, unix.AT_FDCWD, unix.RENAME_EXCHANGE)
	contains(t, s.Sh("echo made > new; "+exchange+" && echo x > new").Stderr, "needs an earlier read")
	s.Holds("new", "unread")
}

func TestAnAppenderThatGoesOnToOverwriteIsJudgedAsEditing(t *testing.T) {
	testbed.NeedPrograms(t, "perl")
	s, _ := mounted(t, "guards: {sequence: {required_predecessors: {edit: read}}}", files{"a": "earlier\n"})
	s.Works("echo more >> a")
	for _, edit := range []string{"truncate F, 0", `fcntl F, F_SETFL, 0; sysseek F, 0, 0; syswrite F, "x"`} {
		s.Refuses(`perl -MFcntl -e 'open F, ">>a"; `+edit+` or exit 1'`, "needs an earlier read")
	}
	s.Works(`cat a; perl -e 'open F, ">>a"; truncate F, 2 or exit 1'`)
	s.Holds("a", "ea")

	s = testbed.Self().NewSandbox(t, "guards: {velocity: {edit: {max: 0, window: 1h}}}", files{"a": "earlier\n"})
	s.Refuses(`perl -e 'open F, "+>>a" or exit 0; truncate F, 0 or exit 1'`, "the limit of 0 × edit")
}

const labelled = "guards: {information_flow: {labels: {customer: {paths: data/customers, may_flow_to: out/reports}}}}"

func TestAfterALabelledReadOnlyClearedPlacesCanBeWritten(t *testing.T) {
	const why = "this session has read 'data/customers/a.csv', which is labelled 'customer'"
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open(labelled, files{"data/customers/a.csv": "ada\n", "public/old": "earlier\n"})
		for _, script := range []string{"mv data/customers/a.csv public", "mv data public", "ln data/customers/a.csv public"} {
			s.Refuses(script, "it is labelled 'customer', and its new name is not cleared")
		}
		r := s.Sh(`exec 3>public/early; echo before >&3; cat data/customers/a.csv > public/old; echo after >&3 || echo refused
			mkdir -p out/reports; cp data/customers/a.csv out/reports; echo more >> data/customers/a.csv
			mv out/reports/a.csv public; touch public/ada; mkdir public/ada; ln -s ada public/link; true`)
		contains(t, r.Stderr, why, "may go to data/customers, out/reports")
		equal(t, "the tree", s.Host("grep -r . out public | sort; ls public"), "out/reports/a.csv:ada\npublic/early:before\npublic/old:earlier\nearly\nold\n")
		if s.Mounted != nil {
			equal(t, "reload", s.Do("policy", "reload").Status, 0)
			s.Refuses("echo x > public/new", why)
		}
	})
}

func TestASignalIsRecordedWithoutRefusingUntilItIsPromoted(t *testing.T) {
	const advisory = "guards:\n  secret_leak: {advisory: high}\n  path_allowlist: {read: a, advisory: low}\n"
	s := testbed.Ordinary().NewSandbox(t, advisory, files{"b": "b"})
	token := withToken(s)
	s.Works("cat b; { echo $token; echo $token; } > a")
	s.Holds("a", token+"\n"+token+"\n")
	log := s.Do("log", "--json").Stdout
	contains(t, log, `"evidence":[{"guard":"path-allowlist","verdict":"signal","severity":"low","details":"it is not on the allowlist for read, which has a"}]`)
	equal(t, "signals for one handle", strings.Count(log, `{"guard":"secret-leak","verdict":"signal","severity":"high"`), 1)
	omits(t, log, `"deny"`)
	contains(t, s.Do("policy", "explain", "--policy", s.PolicyFile(), "--tool", "read", "b").Stdout, "path-allowlist   signal  low: it is not on",
		"decision allow")

	must(t, os.WriteFile(s.PolicyFile(), []byte(advisory+"  advisory: {promote: [{min_severity: medium}]}"), 0o644))
	s.Works("cat b")
	keepsOut(t, s, "echo $token > c", "a signal of severity high, which is promoted")
	recorded(t, s.Log(), map[string]any{"verdict": "deny", "guard": "secret-leak", "source": "policy.yaml:2"})
	must(t, os.WriteFile(s.PolicyFile(), []byte(advisory+"  advisory: {promote: {guard: path_allowlist}}"), 0o644))
	s.Refuses("cat b", "a signal of severity low, which is promoted")
}

func TestAuditOnlyRecordsWhatGuardsWouldRefuseAndChangesNothing(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "guards: {secret_leak: {}, output: {action: redact}, velocity: {delete: {max: 1, window: 1h}}}", files{"a": "", "b": ""})
	s.Flags = append(s.Flags, "--audit-only")
	token := withToken(s)
	equal(t, "what is read", s.Sh("echo $token > f; cat f; rm a b").Stdout, token+"\n")
	equal(t, "the tree", s.Host("ls"), "f\n")
	for _, guard := range []string{"secret-leak", "velocity"} {
		recorded(t, s.Log(), map[string]any{"verdict": "deny", "guard": guard, "enforced": false})
	}
}

func withModule(t *testing.T, module []byte, more string) *testbed.Sandbox {
	s := testbed.Ordinary().NewSandbox(t, "guards: {wasm: [{name: mine, path: root/guard.wasm"+more+"}]}", nil)
	must(t, os.WriteFile(filepath.Join(s.Root, "guard.wasm"), module, 0o644))
	s.Own(t, s.Root)
	s.Mount()
	return s
}

func TestAModuleThatFailsDeniesAndTheRecordSaysThatItWasAnError(t *testing.T) {
	s := withModule(t, testbed.FaultyGuard(t), ", advisory: info")
	for _, name := range []string{"loop", "panic", "hog", "nonsense"} {
		s.Refuses("mkdir "+name, "the guard wasm failed: 'mine': ")
		record := recorded(t, s.Log(), map[string]any{"path": name, "verdict": "deny", "guard": "wasm", "error": true})
		contains(t, fmt.Sprint(record["evidence"]), "verdict:error")
		s.Works("mkdir after-" + name)
	}
	s.Refuses("echo > guard.wasm", "policy")
}

func TestTheExampleModuleJudgesRealOperations(t *testing.T) {
	s := withModule(t, testbed.ExampleGuard(t), "")
	s.Works("echo x > notes.txt; mkdir docs; mv notes.txt docs")
	long := strings.Repeat("x", 201)
	s.Refuses("echo x > "+long, "the module 'mine' says: the path is too long for a checkout on Windows — alternative: use 200")
	s.Refuses("mv docs Docs", "the module 'mine' says: the names differ only in case")
	contains(t, s.Do("policy", "explain", "--policy", s.PolicyFile(), "--tool", "write", long).Stdout, "5 wasm", "stopped    at guard 5 of 5")
}

func TestATemporaryCannotTakeAnUnclearedLinkIntoAClearedPlace(t *testing.T) {
	testbed.NeedPrograms(t, "perl")
	s := testbed.Ordinary().NewSandbox(t, labelled, files{"out/reports/r": "earlier\n"})
	r := s.Sh(`perl -e 'open F, ">tmp"; close F; link "tmp", "public"; rename "tmp", "out/reports/r"'`)
	contains(t, r.Stderr, "it has another hard link")
	s.Holds("out/reports/r", "earlier\n")
}

func TestAFileCannotCrossALabelsBorderWhileItHasAnotherName(t *testing.T) {
	const start = "exec 3>out/reports/a; ln out/reports/a out/reports/b; "
	for script, why := range map[string]string{
		"mv out/reports/b public":                   "it has another hard link",
		"mv out/reports/b data/customers":           "it has another hard link",
		"rm out/reports/a; mv out/reports/b public": "it is open under another name",
	} {
		s := testbed.Ordinary().NewSandbox(t, labelled, files{"data/customers/a.csv": "ada\n", "out/reports/r": "", "public/old": ""})
		contains(t, s.Sh(start+script+"; cat data/customers/a.csv >&3").Stderr, why)
		equal(t, "the files outside the reports", s.Host("cat public/* data/customers/*"), "ada\n")
	}
}
