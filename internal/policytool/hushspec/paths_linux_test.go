package hushspec

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/policy"
)

// matcherFor follows HushSpec's table of glob tokens, independently of the code under test.
func matcherFor(pattern string) *regexp.Regexp {
	text := "^"
	for i := 0; i < len(pattern); i++ {
		startsName := i == 0 || pattern[i-1] == '/'
		switch rest := pattern[i:]; {
		case startsName && strings.HasPrefix(rest, "**/"):
			text += "([^/]*/)*"
			i += 2
		case strings.HasPrefix(rest, "**"):
			text += ".*"
			i++
		case rest[0] == '*':
			text += "[^/]*"
		case rest[0] == '?':
			text += "[^/]"
		default:
			text += regexp.QuoteMeta(rest[:1])
		}
	}
	return regexp.MustCompile(text + "$")
}

// combinations returns every path of up to depth names.
func combinations(names []string, depth int) []string {
	if depth == 0 {
		return nil
	}
	all := append([]string{}, names...)
	for _, rest := range combinations(names, depth-1) {
		for _, name := range names {
			all = append(all, name+"/"+rest)
		}
	}
	return all
}

func TestAnAllowMatchesTheSamePathsAndADenyNoFewer(t *testing.T) {
	f := newFixture(t)
	patterns := combinations([]string{"a", "*", "**", "?b", "a**b", "**b"}, 2)
	patterns = append(patterns, "a/**/b", "a/**/**", "a***", "[a]", "{a,b}", "a,*", "sandbox/a", "!a", "a^", "a-", "a ", "$HOME/a")
	paths := combinations([]string{"a", "b", "ab"}, 4)
	paths = append(paths, "[a]", "[a]/b", "{a,b}", "a,b", "sandbox/a", "!a", "a^", "a-", "a ", "$HOME/a")
	for _, pattern := range patterns {
		matcher := matcherFor(pattern)
		f.loadRules(fmt.Sprintf("{path_allowlist: {enabled: true, read: [%q], write: [%q]}}", pattern, "$ROOT/"+pattern))
		for _, path := range paths {
			want := policy.Deny
			if matcher.MatchString(path) {
				want = policy.Allow
			}
			f.wantPaths(want, groups.Read, path)
			f.wantPaths(want, groups.Create, path)
		}
		f.loadRules(fmt.Sprintf("{forbidden_paths: {patterns: [%q]}}", pattern))
		for _, path := range paths {
			if matcher.MatchString(path) || matcher.MatchString(f.root+"/"+path) {
				f.wantPaths(policy.Deny, groups.Read, path)
			}
		}
	}
}

func TestForbiddenPathsKeepTheirExceptions(t *testing.T) {
	f := newFixture(t)
	f.loadRules(`{forbidden_paths: {patterns: ["vault/**", "*.kdbx", "caf\u00e9"], exceptions: [vault/notes]}}`)
	f.wantNotes()
	for _, op := range []groups.Op{groups.Read, groups.Create, groups.Edit, groups.Delete, groups.Move} {
		f.wantPaths(policy.Deny, op, "vault/key", "vault/notes/key", "a.kdbx", "caf\u00e9", "cafe\u0301")
		f.wantPaths(policy.Allow, op, "vault/notes", "sub/a.kdbx", "main.go")
	}
}

func TestAnExceptionDoesNotOpenTheDefaultPresetsCredentials(t *testing.T) {
	f := newFixture(t)
	f.loadRules(`{forbidden_paths: {patterns: ["**/*.p12"], exceptions: ["demo/**"]}}`)
	if strings.Contains(f.imported.Text, "forbidden_path") || strings.Contains(f.imported.Text, "extends") {
		t.Errorf("the policy touches the preset:\n%s", f.imported.Text)
	}
}

func TestAbsolutePathsAreRebased(t *testing.T) {
	f := newFixture(t)
	f.must(os.Symlink("app", "shop/current"))
	link := strings.TrimSuffix(f.root, "app") + "current"
	f.loadRules(`{forbidden_paths: {patterns: [
  "$ROOT/private/**", "` + link + `/linked",
  "$ROOT-old/notes",
  "/**/ledger",
  "**/app/books",
  "~/notes", "./src/**"]}}`)
	f.wantNotes("hush.yaml:4: forbidden_paths.patterns", "hush.yaml:5: ", "so it denies ./books too", "does not expand ~", "matches no file")
	f.wantPaths(policy.Deny, groups.Read, "private/a", "linked", "ledger", "a/ledger", "books", "a/app/books")
	f.wantPaths(policy.Allow, groups.Read, "a/private/a", "notes", "a/books", "src/a")
}

func TestAnAllowIsNotMatchedAgainstTheRootsOwnPath(t *testing.T) {
	f := newFixture(t)
	f.loadRules(`{path_allowlist: {enabled: true, read: ["**/shop/**"]}}`)
	f.wantNotes("is narrower")
	f.wantPaths(policy.Deny, groups.Read, "a")
	f.wantPaths(policy.Allow, groups.Read, "shop/a")
}

func TestPathAllowlist(t *testing.T) {
	f := newFixture(t)
	f.loadRules(`{path_allowlist: {read: ["src/**"]}}`)
	f.wantPaths(policy.Allow, groups.Create, "off-by-default")

	f.loadRules(`{path_allowlist: {enabled: true, read: ["src/**"]}}`)
	f.wantNotes()
	f.wantPaths(policy.Allow, groups.List, ".", "src", "src/a")
	f.wantPaths(policy.Deny, groups.List, "docs")
	f.wantPaths(policy.Deny, groups.Create, "src/a")
	f.wantPaths(policy.Deny, groups.Edit, "src/a")

	f.loadRules(`{path_allowlist: {enabled: true, read: ["**"], write: ["out/**"]}}`)
	f.wantPaths(policy.Allow, groups.List, ".")
	f.wantPaths(policy.Allow, groups.Mkdir, "out")
	f.wantPaths(policy.Allow, groups.Edit, "out/a")

	// A patch list that is left out whole must not fall back on write.
	f.loadRules(`{path_allowlist: {enabled: true, write: ["out/**"], patch: ["/elsewhere/**"]}}`)
	f.wantNotes("is left out", "cannot tell a patch")
	f.wantPaths(policy.Deny, groups.Edit, "out/a")
}
