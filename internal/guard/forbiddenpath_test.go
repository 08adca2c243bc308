package guard

import (
	"testing"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/policy"
)

func TestCredentialsAreRefusedWhateverARuleAllows(t *testing.T) {
	p := newRoot(t).compile("extends: none\nguards: {forbidden_path: {}}\n"+allowEverything, Session{})
	for _, path := range []string{".ssh/", "a/.ssh/config", ".gnupg/x", ".aws/credentials", ".kube/config", ".docker/config.json", ".netrc"} {
		expect(t, p, "forbidden-path read,list,grep,edit,create,mkdir,delete,move,link "+path, "allow stat "+path)
	}
	// A project's own credentials are files, so a folder may have such a name.
	for _, path := range []string{".env", "a/.env.local", ".env.d/x", ".env.d/sub/x", ".envrc", "id_ed25519", "a.pem", "a.key", ".npmrc"} {
		expect(t, p, "forbidden-path read,list,grep,edit,create,delete,move,link "+path, "allow stat,mkdir "+path)
	}
	expect(t, p, "forbidden-path read .env.example/id_rsa", "forbidden-path read sample.env/a.key")
	expect(t, p, "forbidden-path read,list,edit,create,delete .env.example/.env", "forbidden-path read .env/.env", "forbidden-path read dist/.env")
	for _, path := range []string{
		".env.example", "a/.env.example~", ".env.sample", ".env.template", ".envrc.example", "id_rsa.pub", ".kube/cache", "env.go",
		".env/", ".env.d/", ".env/bin/python", "node_modules/a/.env", ".venv/lib/python3/site-packages/a/id_rsa",
	} {
		expect(t, p, "allow read,list,edit,create "+path)
	}
}

func TestForbiddenPathTakesItsKeys(t *testing.T) {
	for settings, want := range map[string][]string{
		``:                                {"forbidden-path read .env"},
		`{patterns: "*.key"}`:             {"forbidden-path read a/b.key", "forbidden-path read b.key/x", "allow read .env"},
		`{Additional-Patterns: "*.key"}`:  {"forbidden-path read b.key", "forbidden-path read .env"},
		`{additional_patterns: "*.env*"}`: {"forbidden-path read .env.example"},
		`{exceptions: test}`:              {"allow read test/a/.env", "forbidden-path read .env"},
		`{exceptions: "test/*"}`:          {"allow read test/.env", "forbidden-path read test/a/.env"},
		`{exceptions: .aws/config}`:       {"allow read .aws/config", "allow list .aws/", "forbidden-path list .aws/credentials"},
	} {
		t.Run(settings, func(t *testing.T) {
			expect(t, newRoot(t).compile("extends: none\nguards:\n  forbidden-path: "+settings, Session{}), want...)
		})
	}
}

func TestForbiddenPathPoolsFilesAndNamesTheOneThatRefused(t *testing.T) {
	r := newRoot(t, "../base.yaml", "guards:\n  forbidden_path:\n    patterns: a")
	p := r.compile("extends: [default, base.yaml]\nguards: {forbidden_path: {patterns: b}}", Session{})
	for path, want := range map[string][2]string{"a": {"a", "base.yaml:3"}, "b": {"b", "policy.yaml:2"}, ".env": {"**/.env", ""}} {
		d := p.Decide(policy.Check{Path: path, Op: groups.Read})
		if d.Source != want[1] || d.Reason != "it matches '"+want[0]+"', a path that holds credentials" {
			t.Errorf("%s: got %+v", path, d)
		}
	}
}

func TestAMistakeUnderGuardsIsAnError(t *testing.T) {
	for text, want := range map[string][]string{
		"guards: {forbiden_path: {}}":                      {"policy.yaml:1:10", `did you mean "forbidden-path"`},
		"guards: {forbidden_path: {pattern: a}}":           {"policy.yaml:1:27", `did you mean "patterns"`},
		"guards: {forbidden_path: {patterns: /a}}":         {"policy.yaml:1:37", "absolute"},
		"guards: {forbidden_path: false}":                  {"policy.yaml:1:26", "expected keys"},
		"guards: [forbidden_path]":                         {"policy.yaml:1:9", "expected keys"},
		"guards: {forbidden_path: {}, forbidden-path: {}}": {"policy.yaml:1:30", "duplicate"},
	} {
		_, err := newRoot(t).try(text, Session{})
		expectError(t, err, want...)
	}
}
