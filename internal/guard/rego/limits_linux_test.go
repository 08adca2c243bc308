package rego

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/testbed"
	"github.com/sandboxfs/sandboxfs/policy"
)

// capMemory does what ulimit -d does, for the rest of a test. The cap is 1.5 GiB above what the process has now.
func capMemory(t *testing.T) {
	statm, err := os.ReadFile("/proc/self/statm")
	testbed.Must(t, err)
	pages, err := strconv.Atoi(strings.Fields(string(statm))[5])
	testbed.Must(t, err)
	var before syscall.Rlimit
	testbed.Must(t, syscall.Getrlimit(syscall.RLIMIT_DATA, &before))
	capped := before
	capped.Cur = min(before.Cur, uint64(pages*os.Getpagesize())+3<<29)
	testbed.Must(t, syscall.Setrlimit(syscall.RLIMIT_DATA, &capped))
	t.Cleanup(func() { testbed.Must(t, syscall.Setrlimit(syscall.RLIMIT_DATA, &before)) })
}

// checksFor compiles a rule that evaluates an expression for the path "large". In it, kib and mib are strings of those sizes.
func checksFor(t *testing.T, expression string) *Checks {
	text := fmt.Sprintf(`package agentjail
kib := %q
mib := concat("", [kib | numbers.range(1, 1024)[_]])
times(value, n) := [value | numbers.range(1, n)[_]]
candidate contains {"action": "allow", "rule_id": "x"} if {
	input.sandboxfs.path == "large"
	value := %s
	value != null
}`, strings.Repeat("x", 1024), expression)
	program, err := Compile([]File{{Name: "a.rego", Text: []byte(text)}}, nil)
	testbed.Must(t, err)
	return program.For(Folders{Dir: "/"}, func() string { return "" })
}

func TestABuiltInRefusesToBuildAHugeValue(t *testing.T) {
	capMemory(t)
	for expression, builtin := range map[string]string{
		`concat("", times(mib, 4000))`:                                 "concat",
		`concat(mib, times("", 4000))`:                                 "concat",
		`sprintf("%v", [times(mib, 4000)])`:                            "sprintf",
		`sprintf(concat("", times("%[1]s", 4000)), [mib])`:             "sprintf",
		`sprintf(concat("", times("%999999d", 4000)), times(1, 4000))`: "sprintf",
		`$"{times(mib, 4000)}"`:                                        "internal.template_string",
		`json.marshal(times(times(kib, 2000), 2000))`:                  "json.marshal",
		`json.marshal_with_options(times(1, 4000), {"indent": mib})`:   "json.marshal_with_options",
		`array.flatten(times(times(1, 20000), 20000))`:                 "array.flatten",
		`split(concat("", times(mib, 8)), "")`:                         "split",
		`regex.split("", concat("", times(mib, 8)))`:                   "regex.split",
		`regex.replace(mib, ".+", concat("", times("$0", 4000)))`:      "regex.replace",
		`bits.lsh(1, 100000000000)`:                                    "bits.lsh",
	} {
		_, err := checksFor(t, expression).Candidates(policy.Check{Path: "large", Op: groups.Read})
		want := "a.rego:7: " + builtin + " would take too much memory; the limit for one value is 32 MiB"
		if err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", expression, err, want)
		}
	}
}

func TestARuleThatKeepsGrowingIsStopped(t *testing.T) {
	capMemory(t)
	for _, expression := range []string{
		`replace(mib, "x", mib)`,
		`[concat("", [mib, kib]) | numbers.range(1, 9000)[_]]`,
	} {
		checks := checksFor(t, expression)
		_, err := checks.Candidates(policy.Check{Path: "large", Op: groups.Read})
		if err != errOutOfMemory && err != errTimedOut { // a busy machine reaches the time limit first
			t.Errorf("%s: got %v", expression, err)
		}
		_, err = checks.Candidates(policy.Check{Path: "other", Op: groups.Read})
		testbed.Must(t, err)
	}
}

func TestTheLimiterNamesMemoryOnceTheHeapHasGrown(t *testing.T) {
	capMemory(t)
	limits := newLimiter()
	limits.smallestHeap = 0
	limits.nextSample = 0
	held := make([]byte, memoryLimit)
	if !limits.Cancelled() || limits.err != errOutOfMemory {
		t.Errorf("got %v", limits.err)
	}
	runtime.KeepAlive(held)
}

func TestLargeValuesWithinTheLimitsStillWork(t *testing.T) {
	for _, expression := range []string{`split(concat("\n", times(mib, 8)), "\n")`, `sprintf("%q %-20s %5.2f", [mib, kib, 1.5])`} {
		_, err := checksFor(t, expression).Candidates(policy.Check{Path: "large", Op: groups.Read})
		testbed.Must(t, err)
	}
}
