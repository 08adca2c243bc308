package learn

import (
	"fmt"
	"io/fs"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/testbed"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

func matches(t rapid.TB, pattern, path string) bool {
	patterns, err := index.Parse(pattern)
	if err != nil || len(patterns) != 1 {
		t.Fatalf("%q gives %d patterns: %v", pattern, len(patterns), err)
	}
	return len(index.New(patterns).Match(path, nil)) > 0
}

func TestAnyNameCanBeSpelled(t *testing.T) {
	pieces := append(strings.Split("a*?[]{},\\!^-~ \t\n\r\"#é\u00a0\u200b\ufffd\x1b", ""), "\xff", "\xe2\x82", "sandbox")
	testbed.CheckProperty(t, func(t *rapid.T) {
		name := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 5).Draw(t, "name"), "")
		for _, pattern := range []string{patternOf(name), withoutDescendants(patternOf(name))} {
			if !matches(t, pattern, name) || matches(t, pattern, name+"x") || matches(t, pattern, "x"+name[1:]) || matches(t, pattern, "x/"+name) {
				t.Fatalf("%q is not the pattern of %q alone", pattern, name)
			}
		}
		if matches(t, withoutDescendants(patternOf(name)), name+"/x") {
			t.Fatalf("%q covers what is beneath it", withoutDescendants(patternOf(name)))
		}
		temporary := node{name: name + "0123456789abcdef", fresh: true}
		if pattern := patternOf(".", temporary.nameGlob()); !strings.ContainsAny(name, "ax") && !matches(t, pattern, name+"fedcba9876543210") {
			t.Fatalf("%q misses a name of its shape", pattern)
		}
	})
}

func TestOnlyWhatLooksGeneratedIsGeneralised(t *testing.T) {
	for _, c := range []struct {
		name, renamedTo string
		exclusive       bool
		want            string
	}{
		{"sedabcdef", "a", true, "sed??????"},
		{"ccX9zQ1a.s", "", true, "cc??????.s"},
		{"tmpab_c12de", "", true, "tmp*"},
		{".a.txt.qwerty", "a.txt", true, ".a.txt.??????"},
		{"v2.json.4242", "v2.json", false, "v2.json.[0-9]*"},
		{"conftest42.c", "", false, "conftest[0-9]*.c"},
		{"out.1f0c9a2e-77b1-4c5d-9e3f-0a1b2c3d4e5f.tmp", "out", false, "out.*.tmp"},
		{"index.lock", "index", true, ""},
		{"data.db-journal", "", false, ""},
		{"Makefile.new", "Makefile", false, ""},
		{"output.txt", "", true, ""},
	} {
		n := node{name: c.name, renamedTo: c.renamedTo, exclusive: c.exclusive, fresh: true, gone: true}
		if got := n.nameGlob(); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

// learnSaves learns a run that saves each of so many files through a temporary of its own shape.
func learnSaves(t *testing.T, files int) (learned Learned, allocated uint64) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run := NewRun(Ground{
		Preset:  func(policy.Check) policy.Decision { return policy.Decision{Verdict: policy.Allow} },
		Entries: func(string, func(vfs.Entry) bool) error { return fs.ErrInvalid },
	})
	for i := range files {
		name := quote.Text(fmt.Sprintf("d/f%d", i))
		run.Add(&audit.Record{Verdict: "allow", Op: "create", Path: name + ".a1B2c3", Flags: audit.Edits | audit.Exclusive})
		run.Add(&audit.Record{Verdict: "allow", Op: "rename", Path: name + ".a1B2c3", To: name, Flags: audit.Saves})
	}
	learned, err := run.Policy("s")
	if err != nil {
		t.Fatal(err)
	}
	runtime.ReadMemStats(&after)
	return learned, after.TotalAlloc - before.TotalAlloc
}

func TestMemoryGrowsInStepWithTheLog(t *testing.T) {
	_, small := learnSaves(t, 500)
	learned, large := learnSaves(t, 4000)
	if large > 12*small || learned.Warnings != nil {
		t.Errorf("8 times the records took %d bytes against %d, with warnings %q", large, small, learned.Warnings)
	}
}

func TestAPolicyTooLargeToLoadIsSaidToBe(t *testing.T) {
	if learned, _ := learnSaves(t, 55_000); len(learned.Warnings) != 1 || !strings.Contains(learned.Warnings[0], "too large") {
		t.Errorf("got warnings %q", learned.Warnings)
	}
}
