package guard

import (
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
	"github.com/sandboxfs/sandboxfs/policy"
)

func TestTheDefaultPresetHoldsGitsFilesWithOrWithoutARepository(t *testing.T) {
	for _, marker := range []string{".git/HEAD", ".git", "README"} {
		p, err := newRoot(t, marker, "").load("", Session{})
		testbed.Must(t, err)
		expect(t, p, "held create,edit,delete,link .git/hooks/pre-commit", "held edit,movein .git/config", "held create a/.git/commondir",
			"allow create .git/refs/heads/hooks", "allow read .git/config", "allow edit .git/HEAD", "forbidden-path read .env")
	}
}

func TestTheRootsFileCannotLoosenThePreset(t *testing.T) {
	for _, text := range []string{
		"extends: none",
		"rego: a.rego",
		"disabled_rules: '**'",
		"guards: {wasm: [{name: a, path: a.wasm}]}",
		"guards: {forbidden_path: {exceptions: .env}}",
		"guards: {forbidden_path: {patterns: []}}",
	} {
		_, err := newRoot(t, ".git/HEAD", "", policy.RootFile, text).load("", Session{})
		expectError(t, err, policy.RootFile+":1", "sandboxfs trust")
		_, err = newRoot(t, ".git/HEAD", "", policy.RootFile, "extends: a.yaml", "a.yaml", text).load("", Session{})
		expectError(t, err, "a.yaml:1", "sandboxfs trust")
	}
}

func TestTheRootsFileNarrowsAndItsBroadAllowsChangeNothing(t *testing.T) {
	p, err := newRoot(t, ".git/HEAD", "", policy.RootFile, `
default: deny
guards: {forbidden_path: {additional_patterns: "*.key"}}
rules:
- {path: [src, .env, .git/hooks/pre-commit, .sandboxfs.yaml], allow: [read, write], final: true}
`).load("", Session{})
	testbed.Must(t, err)
	expect(t, p, "allow read src/a", "rules read b", "forbidden-path read src/a.key", "forbidden-path read src/.env", "forbidden-path read .env",
		"held create .git/hooks/pre-commit", "rules create .git/hooks/other", "held edit .sandboxfs.yaml")
}
