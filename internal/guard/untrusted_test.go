package guard

import (
	"testing"

	"github.com/sandboxfs/sandboxfs/policy"
)

func TestTheDefaultPresetGuardsGitOnlyInARepository(t *testing.T) {
	for marker, want := range map[string][]string{
		".git/HEAD": {
			"rules create,edit,delete,link .git/hooks/pre-commit", "rules edit,movein .git/config", "rules create .git/commondir",
			"rules edit .git/modules/a/b/config", "allow create .git/modules/a/refs/heads/hooks",
			"allow read .git/config", "allow edit .git/index", "forbidden-path read .env",
		},
		".git":   {"rules edit,delete,move .git", "allow read .git"},
		"README": {"allow create .git/config", "forbidden-path read .env"},
	} {
		p, err := newRoot(t, marker, "").load("", Session{})
		must(t, err)
		expect(t, p, want...)
	}
}

func TestTheRootsFileCannotLoosenThePreset(t *testing.T) {
	for _, text := range []string{
		"rules: {path: .env, allow: read}",
		"rules: {path: .env, ask: read}",
		"rules: {path: .git/hooks/pre-commit, allow: write, final: true}",
		"guards: {forbidden_path: {exceptions: .env}}",
		"guards: {forbidden_path: {patterns: []}}",
	} {
		_, err := newRoot(t, ".git/HEAD", "", policy.RootFile, text).load("", Session{})
		expectError(t, err, policy.RootFile+":1", "--policy")
		_, err = newRoot(t, ".git/HEAD", "", policy.RootFile, "extends: a.yaml", "a.yaml", text).load("", Session{})
		expectError(t, err, "a.yaml:1", "--policy")
	}
}

func TestTheRootsFileNarrowsAndItsBroadAllowsChangeNothing(t *testing.T) {
	p, err := newRoot(t, ".git/HEAD", "", policy.RootFile, `
default: deny
guards: {forbidden_path: {additional_patterns: "*.key"}}
rules:
- {path: [src, "*/*/pre-commit-with-a-long-name"], allow: [read, write], final: true}
`).load("", Session{})
	must(t, err)
	expect(t, p, "allow read src/a", "rules read b", "forbidden-path read src/a.key", "forbidden-path read src/.env",
		"rules create .git/hooks/pre-commit-with-a-long-name", "rules mkdir .git/hooks/", "self-protection edit .sandboxfs.yaml")
}
