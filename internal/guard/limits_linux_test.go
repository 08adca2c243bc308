//go:build !race

// The race detector's shadow memory does not fit under the cap.

package guard

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/testbed"
	"github.com/sandboxfs/sandboxfs/policy"
)

const (
	memoryCap = 512 << 20
	childMark = "SANDBOXFS_TEST_CAPPED"
)

// underMemoryCap runs the calling test again in a child process, and body there.
func underMemoryCap(t *testing.T, body func()) {
	if os.Getenv(childMark) != "" {
		testbed.Must(t, syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: memoryCap, Max: memoryCap}))
		body()
		return
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")
	child.Env = append(os.Environ(), childMark+"=1", "GOMAXPROCS=2")
	if out, err := child.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Fatalf("%v\n%.1500s", err, out)
	}
}

func numbered(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func denying(pattern string) string { return "rules: {deny: read, path: '" + pattern + "'}" }

// A limit's policy loads at size most, and is refused at most+1.
var limits = []struct {
	name    string
	most    int
	refusal string
	policy  func(r testRoot, n int) string
}{
	{"bytes", 4 << 20, "larger than 4 MiB", func(_ testRoot, n int) string {
		return "default: deny\n#" + strings.Repeat("x", n-15)
	}},
	{"bytes of all files", 4 << 20, "larger than 4 MiB", func(r testRoot, n int) string {
		r.write("../a.yaml", "default: deny\n#"+strings.Repeat("x", n-30))
		return "extends: a.yaml"
	}},
	{"rules", 20_000, "more than 20000 rules", func(_ testRoot, n int) string { return mixedRules(n) }},
	{"files", 64, "more than 64 files", func(r testRoot, n int) string {
		// Each extends the next twice, which must not double the work.
		for i := 1; i < n-1; i++ {
			r.write(fmt.Sprintf("../%d.yaml", i), fmt.Sprintf("extends: [%[1]d.yaml, %[1]d.yaml]", i+1))
		}
		r.write(fmt.Sprintf("../%d.yaml", n-1), "default: deny")
		return "extends: 1.yaml"
	}},
	{"pattern length", 4096, "longer than 4096", func(_ testRoot, n int) string { return denying(strings.Repeat("a", n)) }},
	{"brace alternatives", 1024, "more than 1024 patterns", func(_ testRoot, n int) string {
		return denying("{" + strings.Repeat("a,", n-1) + "a}")
	}},
	{"brace groups", 32, "more than 32 groups", func(_ testRoot, n int) string { return denying(strings.Repeat("{a}", n)) }},
	{"brace bytes", 256, "more than 256 KiB", func(_ testRoot, n int) string {
		return denying(strings.Repeat("{a,b}", 10) + strings.Repeat("x", n-10))
	}},
	{"pattern names", 250_000 / 5, "more than 250000 names", func(_ testRoot, n int) string {
		return "rules:\n  allow: read\n  path:\n" + numbered(n, "  - %d*/a*/b*/c*/d*\n")
	}},
	{"pattern bytes", 1024, "or 4 MiB", func(_ testRoot, n int) string {
		return "rules: {deny: read, path: [&p " + strings.Repeat("./", 2047) + "ab" + strings.Repeat(", *p", n-1) + "]}"
	}},
	{"values", 500_000 - 7, "more than 500000 values", func(_ testRoot, n int) string {
		return "rules: {path: a, deny: [" + strings.Repeat("read,", n-1) + "read]}"
	}},
	{"values by alias", 498, "aliases expanded", func(_ testRoot, n int) string {
		return "rules:\n- &r {path: a, deny: [" + strings.Repeat("read,", 997) + "]}\n" + strings.Repeat("- *r\n", n-1)
	}},
	{"text by alias", 8, "aliases expanded", func(_ testRoot, n int) string {
		return "rules:\n- &r {path: a, deny: read, reason: " + strings.Repeat("x ", 500_000) + "}\n" + strings.Repeat("- *r\n", n-1)
	}},
}

func TestAPolicyLoadsUpToEachLimitAndNotPast(t *testing.T) {
	for _, limit := range limits {
		t.Run(limit.name, func(t *testing.T) {
			underMemoryCap(t, func() {
				r := newRoot(t)
				_, err := r.try(limit.policy(r, limit.most+1), Session{})
				expectError(t, err, limit.refusal)
				expect(t, r.compile(limit.policy(r, limit.most), Session{}), "self-protection mkdir .sandboxfs/")
			})
		})
	}
}

func TestABombIsRefusedWithinTheMemoryCap(t *testing.T) {
	laughs := "l0: &l0 [a, a]\n"
	for i := range 30 {
		laughs += fmt.Sprintf("l%d: &l%[1]d [*l%d, *l%[2]d, *l%[2]d]\n", i+1, i)
	}
	for name, c := range map[string]struct{ text, refusal string }{
		"aliases":      {laughs, "aliases expanded"},
		"long aliases": {"rules:\n- &r {path: a, deny: read, reason: " + strings.Repeat("x ", 1e6) + "}\n" + strings.Repeat("- *r\n", 19_000), "aliases expanded"},
		"tiny values":  {"{" + strings.Repeat("a,", 2e6) + "}", "more than 500000 values"},
		"fewer values": {"{" + strings.Repeat("a,", 499_000) + "}", "more than 500000 values"},
		"brackets":     {strings.Repeat("[", 400_000), "depth"},
		"braces":       {denying(strings.Repeat("{a,b}", 30)), "more than 1024 patterns"},
		"deep braces":  {denying(strings.Repeat("{a,b}", 10) + strings.Repeat("/a", 2000)), "more than 256 KiB"},
	} {
		t.Run(name, func(t *testing.T) {
			underMemoryCap(t, func() {
				_, err := newRoot(t).try(c.text, Session{})
				expectError(t, err, c.refusal)
			})
		})
	}
}

func TestAnEndlessFileIsRefused(t *testing.T) {
	underMemoryCap(t, func() {
		_, err := policy.Load(policy.Spec{Root: t.TempDir(), Flag: "/dev/zero"})
		expectError(t, err, "larger than 4 MiB")
	})
}

func TestExceptionsAreNotMultipliedByFiles(t *testing.T) {
	underMemoryCap(t, func() {
		r := newRoot(t)
		for i := range 60 {
			r.write(fmt.Sprintf("../%d.yaml", i), "guards: {forbidden_path: {patterns: a, additional_patterns: b}}")
		}
		p := r.compile("extends: ["+numbered(60, "%d.yaml,")+"]\nguards: {forbidden_path: {exceptions: ["+numbered(50_000, "a/%d,")+"]}}", Session{})
		expect(t, p, "allow read a/7", "forbidden-path read a/x")
	})
}

func TestRefusingAFolderDoesNotVisitEveryDenyRule(t *testing.T) {
	allocations := func(n int) float64 {
		p := newRoot(t).compile("default: deny\nrules:\n"+numbered(n, "- {path: '*.%d', deny: read}\n"), Session{})
		return testing.AllocsPerRun(5, func() { p.Decide(policy.Check{Path: "a", Op: groups.List, Dir: true}) })
	}
	if few, many := allocations(10), allocations(5000); many > few {
		t.Errorf("%v allocations with 10 rules, and %v with 5000", few, many)
	}
}
