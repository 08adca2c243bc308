package tests

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

type runReport struct {
	Session  string
	Status   int
	TimedOut bool `json:"timed_out"`
	Refusals []struct {
		Rule, Source string
		Count        int
	}
	GuardErrors *int `json:"guard_errors"`
	Changed     []string
}

func readReport(t *testing.T, path string) (r runReport) {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	must(t, json.Unmarshal(text, &r))
	return r
}

func runWith(s *testbed.Sandbox, script string, flags ...string) testbed.Result {
	return s.Do(slices.Concat([]string{"run"}, s.Flags, flags, []string{"--", "sh", "-c", script})...)
}

func TestTheReportAndSummarySayWhatHappened(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, "rules:\n- {path: keep, deny: delete}\n- {path: unseen, hide: true}",
			files{"keep/a": "", "keep/b": "", "edit": "a", "gone": "", "unseen": ""})
		r := runWith(s, `rm keep/a keep/b gone; cat unseen; sed -i s/a/b/ edit; touch tmp "$(printf 'x\033y')"; rm tmp; echo forged > report.json; exit 7`,
			"--report", "report.json", "--session", "job-1", "--fail-on-deny", "--notify=off")
		equal(t, "status", r.Status, 7)
		contains(t, r.Stderr, "2 refusals, first on 'keep/a': rule 'keep' denies delete", `3 paths changed: edit, gone, "x\x1by"`, "--session job-1")
		omits(t, r.Stderr, "'unseen'", "\x1b")
		report := readReport(t, s.Root+"/report.json")
		equal(t, "report", fmt.Sprintf("%s %d %v %d %q", report.Session, report.Status, report.TimedOut, *report.GuardErrors, report.Changed),
			`job-1 7 false 0 ["edit" "gone" "x\x1by"]`)
		contains(t, fmt.Sprint(report.Refusals), "{sandbox/keep policy.yaml:2 2}", "sandbox/unseen")
	})
}

func TestAReportOverwritesNeitherThePolicyNorTheLog(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, allowAll, files{"../log": "{}\n"})
	for _, flags := range [][]string{{"--report", s.PolicyFile()}, {"--report", "../log", "--log", "../log"}, {"--report", "-"}} {
		r := runWith(s, "touch ran", flags...)
		equal(t, fmt.Sprint(flags), r.Status, 125)
		contains(t, r.Stderr, "give --report")
	}
	equal(t, "on the host", s.Host("ls; cat ../log "+s.PolicyFile()), "{}\n"+allowAll)
}

func TestARunThatDidNothingSaysNothing(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", files{"f": "x"})
	equal(t, "result", runWith(s, "cat f", "--fail-on-deny"), testbed.Result{Stdout: "x"})
}

func TestFailOnDenySeesARefusalThatTheCommandIgnores(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", files{"id_rsa": ""})
	const script = "cat id_rsa 2>/dev/null; true"
	equal(t, "without", runWith(s, script).Status, 0)
	equal(t, "with", runWith(s, script, "--fail-on-deny").Status, 1)
	equal(t, "audit-only", runWith(s, script, "--fail-on-deny", "--audit-only").Status, 1)
}

func TestATimeoutEndsEveryProcess(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", nil)
	report := s.Home + "/report.json"
	// runWith returns only when every process that holds the output pipe has exited.
	r := runWith(s, `(trap '' TERM; setsid sleep 1000) & trap 'touch asked' TERM; while :; do sleep 0.1; done`, "--timeout", "2", "--report", report)
	equal(t, "status", r.Status, 124)
	contains(t, r.Stderr, "ended after 2s")
	s.Holds("asked", "")
	equal(t, "timed out", readReport(t, report).TimedOut, true)
	equal(t, "in time", runWith(s, "exit 3", "--timeout", "1h").Status, 3)
}

func TestARunWhoseOutputIsLostFailsAndStillReports(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", files{"../home/out": "earlier"})
	said := s.Host("sandboxfs run --report ~/report.json -- sh -c 'touch made; echo lost' 2>&1 1< ~/out || echo status $?")
	contains(t, said, "1 path changed: made", "cannot write the command's output", "status 125")
	equal(t, "the command's status", readReport(t, s.Home+"/report.json").Status, 0)
}

func TestAnOutputIsNotWrittenThroughASymlinkInTheRoot(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", files{"../home/precious": "mine", "out": "-> ../home/precious", "dir": "-> ../home"})
	for _, flag := range []string{"--report=out", "--report=dir/precious", "--log=out"} {
		r := runWith(s, "touch ran", flag)
		equal(t, flag, r.Status, 125)
		contains(t, r.Stderr, "is a symlink in the root")
	}
	s.Holds("../home/precious", "mine")
	s.Lacks("ran")
}

func TestParallelRunsKeepTheirOwnRecords(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", nil)
	var runs sync.WaitGroup
	const jobs = 6
	for i := range jobs {
		runs.Go(func() {
			id := fmt.Sprint("job", i)
			r := runWith(s, "for n in $(seq 50); do : > "+id+".$n; done", "--session", id, "--log", s.Home+"/shared.jsonl", "--report", s.Home+"/"+id,
				"--label", "job="+id)
			equal(t, id, r.Status, 0)
		})
	}
	runs.Wait()
	for i := range jobs {
		id := fmt.Sprint("job", i)
		log := s.Do("log", "--json", "--session", id).Stdout
		equal(t, "records", strings.Count(log, "\n"), 50)
		equal(t, "its own", strings.Count(log, `"path":"`+id+"."), 50)
		equal(t, "labelled", strings.Count(log, `"labels":{"job":"`+id+`"}`), 50)
		equal(t, "changed", len(readReport(t, s.Home+"/"+id).Changed), 50)
	}
}

func TestRunStartsWhileTheHostChangesTheRoot(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", nil)
	var ended atomic.Bool
	var host sync.WaitGroup
	host.Go(func() {
		for !ended.Load() {
			_ = os.Chmod(s.Root, 0o755)
			time.Sleep(20 * time.Microsecond)
		}
	})
	var runs sync.WaitGroup
	for range 6 {
		runs.Go(func() {
			for range 15 {
				equal(t, "run", runWith(s, "true"), testbed.Result{})
			}
		})
	}
	runs.Wait()
	ended.Store(true)
	host.Wait()
}

func TestRunWarnsOfATrackedFileThatCannotBeRead(t *testing.T) {
	testbed.NeedPrograms(t, "git")
	s := testbed.Ordinary().NewSandbox(t, "extends: default\nrules: {path: notes, deny: read}", files{".env": "KEY=1", "notes": ""})
	s.Host("git init -q; git add .env")
	omits(t, runWith(s, "true").Stderr, "git tracks")
	s.Host("git add notes")
	said := runWith(s, "true").Stderr
	contains(t, said, "git tracks 'notes'")
	equal(t, "lines", strings.Count(said, "\n"), 1)
}
