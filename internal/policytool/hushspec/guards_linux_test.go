package hushspec

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/policy"
)

func TestAnAllowedHostIsExactOrLeftOut(t *testing.T) {
	f := newFixture(t)
	f.loadRules(`{egress: {allow: [API.shop.test., "**.cdn.test", 192.0.2.7, "[2001:db8::7]",
  "*.one.test", "eu-*.two.test", "**", "port.test:443", 198.51.100.0/24, "2001:db8::8", "b\u00fccher.test"]}}`)
	f.wantNotes("hush.yaml:3: egress.allow '*.one.test' is left out", "list the hosts", "only names", "no host", "no host", "no host", "xn--")
	f.wantHosts(policy.Allow, "api.shop.test", "a.cdn.test", "a.b.cdn.test", "192.0.2.7", "2001:db8::7")
	f.wantHosts(policy.Deny, "cdn.test", "a.one.test", "a.b.one.test", "eu-1.two.test", "port.test", "198.51.100.1", "2001:db8::8", "other.test")
}

func TestABlockedHostIsExactOrBroader(t *testing.T) {
	f := newFixture(t)
	f.loadRules(`{egress: {default: allow, allow: ["*.any.test"],
  block: [ads.test, "*.one.test", "x.eu-*.two.test", "b\u00fccher.three.test", "192.0.*.*"]}}`)
	f.wantNotes("is broader", "beneath two.test", "beneath three.test", "never matches an address")
	f.wantHosts(policy.Deny, "ads.test", "a.one.test", "x.eu-1.two.test", "xn--bcher-kva.three.test")
	f.wantHosts(policy.Allow, "one.test", "a.any.test", "other.test")

	f.loadRules(`{egress: {allow: [ads.test], block: ["ads.*"]}}`)
	f.wantNotes("blocks every host")
	f.wantHosts(policy.Deny, "ads.test")
}

func TestEgressBlocksByDefault(t *testing.T) {
	f := newFixture(t)
	for _, block := range []string{"{}", "{block: [ads.test]}", `{allow: ["*.one.test"]}`} {
		f.loadRules("{egress: " + block + "}")
		f.wantHosts(policy.Deny, "other.test")
	}
	for _, block := range []string{"{enabled: false}", "{default: allow}"} {
		f.loadRules("{egress: " + block + "}")
		f.wantHosts(policy.Allow, "other.test")
	}
}

func TestToolNamesAreTheHarnesssAndNotTheMounts(t *testing.T) {
	f := newFixture(t)
	f.loadRules(`{tool_access: {block: [delete, repo/wipe], require_confirmation: [ship]}}`)
	f.wantNotes()
	f.wantTools(policy.Deny, "delete", "repo/wipe")
	f.wantTools(policy.Ask, "ship")
	f.wantTools(policy.Allow, "Bash")
	f.wantPaths(policy.Allow, groups.Delete, "a")
}

func TestAToolAllowlistOpensNoOtherTool(t *testing.T) {
	f := newFixture(t)
	f.loadRules(`{tool_access: {default: allow, allow: [Bash, mcp__git__log, "get_*", mcp__db], require_confirmation: [Edit, "put_*"]}}`)
	f.wantNotes("'get_*' is left out", "'mcp__db' is left out", "'put_*' is left out", "letter case")
	f.wantTools(policy.Allow, "Bash", "mcp__git__log")
	f.wantTools(policy.Ask, "Edit")
	f.wantTools(policy.Deny, "PowerShell", "MultiEdit", "get_a", "put_a", "mcp__db__drop", "Read")
	f.wantPaths(policy.Allow, groups.Edit, "a")
}

func TestToolsBlockedByDefaultLeaveTheMountOpen(t *testing.T) {
	f := newFixture(t)
	for _, block := range []string{"{default: block}", `{allow: ["*"]}`, "{default: block, require_confirmation: [ship]}"} {
		f.loadRules("{tool_access: " + block + "}")
		f.wantTools(policy.Deny, "Bash", "mcp__git__log")
		f.wantPaths(policy.Allow, groups.Read, "a")
	}
	f.wantTools(policy.Ask, "ship")
}

func TestAnOddToolNameIsStillBlocked(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"drop table", "a.*", "a. b", "run(x)", "[x]", `a\b`, "mcp__", "mcp__db", "MCP__db__", "mcp__a b"} {
		f.loadRules(fmt.Sprintf("{tool_access: {block: [%q]}}", name))
		f.wantNotes("is broader")
		f.wantTools(policy.Deny, name)
		f.wantTools(policy.Allow, "Bash")
	}
}

func TestShellPatternsKeepTheirMeaning(t *testing.T) {
	f := newFixture(t)
	f.loadRules(`{shell_commands: {forbidden_patterns: ['make\sdeploy', 'ship[\s,]now', 'a\\s', 'x*']}}`)
	f.wantNotes("matches empty text")
	judge := func(command string) policy.Decision {
		d, _ := f.pipeline.JudgeCall(&guard.Call{Tool: "PowerShell", Command: command, NotBash: true})
		return d
	}
	f.want(policy.Deny, []string{"make deploy", "make\vdeploy", "ship\vnow", "ship,now", `a\s`}, judge)
	f.want(policy.Allow, []string{"make test", "shipsnow"}, judge)
}

func TestRegexpsBeyondAGuardsLimitsAreNamed(t *testing.T) {
	f := newFixture(t)
	f.loadRules("{shell_commands: {forbidden_patterns: [" + strings.Repeat("a", maxRegexpBytes+1) + strings.Repeat(", b", maxRegexps+1) + "]}}")
	f.wantNotes("at most 200", "at most 200")
}

// wantWrites checks the verdict on writing content to a new file at each path.
func (f *fixture) wantWrites(want policy.Verdict, content string, paths ...string) {
	f.Helper()
	f.want(want, paths, func(path string) policy.Decision {
		size := int64(len(content))
		d, _ := f.pipeline.Review(&guard.Event{
			Check: policy.Check{Path: path, Op: groups.Create},
			Stage: guard.Transfer,
			Bytes: size,
			File: func() (*io.SectionReader, error) {
				return io.NewSectionReader(strings.NewReader(content), 0, size), nil
			},
			Write: &guard.PendingWrite{Siblings: func(func(string, *io.SectionReader) bool) {}},
		})
		return d
	})
}

func TestSecretsAreSkippedOnlyWhereTheDocumentSays(t *testing.T) {
	f := newFixture(t)
	f.loadRules(`{secret_patterns: {skip_paths: ["samples/**", "**/*.md"], patterns: [
  {name: till key, pattern: 'till_\d{6}', severity: error},
  {name: badge, pattern: 'badge-\d+', severity: warn}]}}`)
	f.wantNotes("hush.yaml:4: secret_patterns.patterns 'badge' is stricter", "'**/*.md' is left out")
	f.wantWrites(policy.Deny, "till_123456\n", "a", "testdata/a", "samples", "a.md/b")
	f.wantWrites(policy.Deny, "badge-1\n", "a")
	f.wantWrites(policy.Allow, "till_123456\n", "samples/a")
	f.wantWrites(policy.Allow, "till_1\n", "a")
}

func TestPatchIntegritySkipsNoPath(t *testing.T) {
	f := newFixture(t)
	f.loadRules(`{patch_integrity: {max_additions: 99999999999, require_balance: true, forbidden_patterns: ['no_audit', '^\+goto']}}`)
	f.wantNotes("may match less", "require_balance")
	f.wantWrites(policy.Deny, "no_audit\n", "a", "vendor/a")
	f.wantWrites(policy.Allow, "audit\n", "a")
	if !strings.Contains(f.imported.Text, "max_deletions: 500\n") {
		t.Errorf("the default for max_deletions is missing:\n%s", f.imported.Text)
	}
}
