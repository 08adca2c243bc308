package guard

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/policy"
)

func compileText(t interface{ Fatal(...any) }, dir, name, text string) (*Pipeline, error) {
	if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	loaded, err := policy.Load(policy.Spec{Root: dir, Flag: map[bool]string{true: filepath.Join(dir, name)}[name != policy.RootFile]})
	if err != nil {
		return nil, err
	}
	return Compile(loaded, Session{Root: dir})
}

func TestAMistakeInAGuardIsAnErrorWithItsFileAndLine(t *testing.T) {
	dir := t.TempDir()
	for text, want := range map[string]string{
		"secret_leek: {}":                                              "secret-leak",
		"secret_leak: {skip_path: a}":                                  "skip_paths",
		"secret_leak: {patterns: '(a'}":                                "bad regular expression: missing closing )",
		"output: {patterns: 'a*'}":                                     "no text at all",
		"output: {patterns: [{name: a}]}":                              "a name and a pattern",
		"output: {paths: []}":                                          "needs some paths",
		"patch_integrity: {max_additions: many}":                       "not a count",
		"patch_integrity: {advisory: severe}":                          "severity",
		"velocity: {}":                                                 "needs a limit",
		"velocity: {delete: {max: 5}}":                                 "a max and a window",
		"velocity: {delete: {max: 2000000, window: 1s}}":               "at most 1000000",
		"velocity: {list_dir: {max: 5, window: 1s}}":                   "cannot count list_dir",
		"data_flow: {}":                                                "needs max_bytes_read",
		"tool_access: {block: delet}":                                  "delete",
		"tool_access: {block: Wirte}":                                  "write",
		"tool_access: {allow: [Read, WebFech]}":                        `"WebFetch"`,
		"tool_access: {block: 'del*'}":                                 "call:NAME",
		"tool_access: {block: mcp_github}":                             "mcp__SERVER__TOOL",
		"tool_access: {block: 'mcp__github__.*'}":                      "with * for any text",
		"tool_access: {block: 'mcp__a, mcp__b'}":                       "write one name",
		"tool_access: {block: 'Bash(rm:*)'}":                           "without arguments",
		"tool_access: {block: []}":                                     "needs tools",
		"tool_access: {allow: }":                                       "no group or tool is named",
		"shell_command: {forbidden_patterns: '(a'}":                    "bad regular expression",
		"path_allowlist: {}":                                           "needs a list",
		"sequence: {forbidden_transitions: [read]}":                    "two ends",
		"information_flow: {labels: {a: {may_flow_to: b}}}":            "needs paths",
		"wasm: [{name: a, path: absent.wasm}]":                         "cannot read",
		"wasm: [{name: a, path: p.yaml}]":                              "bad module",
		"advisory: {promote: {guard: rules}}":                          "guard",
		"secret_leak: {patterns: [" + strings.Repeat("a,", 201) + "]}": "at most 200",
	} {
		_, err := compileText(t, dir, "p.yaml", "guards:\n  "+text)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "p.yaml:2") {
			t.Errorf("%.60s: got %v, want %q at p.yaml:2", text, err, want)
		}
	}
	for _, text := range []string{"forbidden_path: {advisory: info}", "wasm: {name: a, path: ../a.wasm}"} {
		if _, err := compileText(t, dir, policy.RootFile, "guards:\n  "+text); err == nil || !strings.Contains(err.Error(), "sandboxfs trust") {
			t.Errorf("untrusted %s: got %v", text, err)
		}
	}
}

var sampleGuards = []string{
	"forbidden_path: {patterns: b/*%s}", "path_allowlist: {read: [a, b], write: a%s}", "tool_access: {block: link, ask: append%s}",
	"secret_leak: {patterns: key, skip_paths: c%s}", "patch_integrity: {max_additions: 1, max_deletions: 1%s}",
	"velocity: {delete: {max: 1, window: 1h}%s}", "data_flow: {max_bytes_read: 9, max_bytes_written: 9%s}",
	"sequence: {required_predecessors: {edit: read}%s}", "information_flow: {labels: {l: {paths: b, may_flow_to: c}}%s}",
	"output: {patterns: key, action: ask%s}",
}

func drawAct(t *rapid.T) func() *Event {
	place := rapid.SampledFrom([]string{"a/x", "a/y", "b/x", "c/x"})
	text := rapid.SampledFrom([]string{"", "one\n", "one\ntwo\nthree\n", "key\n"})
	content := func(s string) func() (*io.SectionReader, error) {
		return func() (*io.SectionReader, error) {
			return io.NewSectionReader(strings.NewReader(s), 0, int64(len(s))), nil
		}
	}
	now, earlier := text.Draw(t, "content"), text.Draw(t, "earlier")
	a := Event{Check: policy.Check{Path: place.Draw(t, "path"), Op: rapid.SampledFrom(everyOp).Draw(t, "op")}, File: content(now)}
	switch a.Op {
	case groups.Move, groups.Link:
		a.To = place.Draw(t, "to")
	case groups.Read, groups.Edit:
		if a.Stage = Stage(rapid.IntRange(0, 2).Draw(t, "stage")); a.Stage == Transfer {
			a.Bytes = int64(len(now))
		}
	}
	return func() *Event {
		fresh := a
		if a.Op == groups.Edit && a.Stage != Start {
			fresh.Write = &PendingWrite{Earlier: content(earlier), From: "c/x"}
		}
		return &fresh
	}
}

func verdictOn(p *Pipeline, a *Event) policy.Verdict {
	reviewed, _ := p.Review(a)
	return min(p.Decide(a.Check).Verdict, reviewed.Verdict)
}

// Each pipeline is told of the same past, as a guard cannot be blamed for what another let happen.
func TestAddingAGuardNeverAllowsMoreAndOrderNeverChangesTheVerdict(t *testing.T) {
	dir, narrowed := t.TempDir(), map[string]int{}
	check := func(t *rapid.T) {
		var lines []string
		for _, text := range rapid.Permutation(sampleGuards).Draw(t, "guards")[:rapid.IntRange(1, len(sampleGuards)).Draw(t, "how many")] {
			lines = append(lines, "  "+fmt.Sprintf(text, rapid.SampledFrom([]string{"", "", "", ", advisory: low"}).Draw(t, "advisory"))+"\n")
		}
		compile := func(lines []string) *Pipeline {
			p, err := compileText(t, dir, "p.yaml", "rules: [{path: a/y, ask: edit}]\nguards:\n"+strings.Join(lines, ""))
			if err != nil {
				t.Fatal(err)
			}
			return p
		}
		all, fewer, other := compile(lines), compile(lines[1:]), compile(lines)
		shuffled := newPipeline(other.state, rapid.Permutation(slices.Clone(other.stages)).Draw(t, "order")...)
		for range 30 {
			act := drawAct(t)
			verdict, without := verdictOn(all, act()), verdictOn(fewer, act())
			if reordered := verdictOn(shuffled, act()); verdict > without || verdict != reordered {
				t.Fatalf("%+v: %v, without %q %v, and in another order %v", act(), verdict, lines[0], without, reordered)
			} else if verdict < without {
				narrowed[strings.Fields(lines[0])[0]]++
			}
			for _, p := range []*Pipeline{all, fewer, shuffled} {
				p.Commit(true, act())
			}
		}
	}
	for seed := range 250 {
		rapid.Custom(func(t *rapid.T) bool { check(t); return true }).Example(seed)
	}
	if len(narrowed) != len(sampleGuards) {
		t.Errorf("only these ever refused anything: %v", narrowed)
	}
}

type broken struct {
	baseReviewer
	fail func() error
}

func (b broken) info() info { return info{reviewer: b} }

func (b broken) review(*Event) (policy.Decision, error) { return allow, b.fail() }

func TestAGuardThatErrsOrPanicsDeniesEvenIfAdvisory(t *testing.T) {
	for _, fail := range []func() error{func() error { return io.ErrNoProgress }, func() error { panic("broken") }} {
		for _, severity := range []string{"", "info"} {
			d, _ := newPipeline(nil, stage{name: "g", guard: broken{fail: fail}, severity: severity}).Review(&Event{})
			if d.Verdict != policy.Deny || !d.Failed || d.Guard != "g" {
				t.Errorf("got %+v", d)
			}
		}
	}
}

// zeros is a file of any size.
type zeros struct{}

func (zeros) ReadAt(buf []byte, _ int64) (int, error) {
	clear(buf)
	return len(buf), nil
}

func TestScanningTakesNoMemoryThatGrowsWithTheFileAndHasALimit(t *testing.T) {
	p, err := compileText(t, t.TempDir(), "p.yaml", "guards: {output: {}}")
	if err != nil {
		t.Fatal(err)
	}
	read := func(size int64) policy.Decision {
		d, _ := p.Review(&Event{Check: policy.Check{Path: "a", Op: groups.Read},
			File: func() (*io.SectionReader, error) { return io.NewSectionReader(zeros{}, 0, size), nil }})
		return d
	}
	if allocations := testing.AllocsPerRun(2, func() { read(64 << 20) }); allocations > 20 {
		t.Errorf("%v allocations", allocations)
	}
	if d := read(1 << 50); !d.Failed || !strings.Contains(d.Reason, "over 4 GiB") {
		t.Errorf("got %+v", d)
	}
}

var everyOp = []groups.Op{
	groups.Read, groups.Inspect, groups.List, groups.Grep, groups.Create, groups.Edit,
	groups.Append, groups.Mkdir, groups.Delete, groups.Move, groups.Copy, groups.Link,
}
