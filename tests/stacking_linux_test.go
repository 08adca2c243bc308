package tests

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func TestTheDefaultTheProjectsPolicyAndTheFlagsAllApply(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "rules: [{path: vendor, deny: change}, {path: data/a, allow: [read, change]}]", files{
		".sandboxfs.yaml": "rules: [{path: data, deny: [change]}]", ".netrc": "secret", "data/a": "a", "vendor/a": "a",
	})
	s.Refuses("cat .netrc", "holds credentials")
	s.Refuses("rm data/a", "rule 'data' denies change")
	s.Refuses("echo x >> vendor/a", "rule 'vendor' denies change")
	isHeld(t, s, "echo x > .envrc.d; mkdir .vscode; echo {} > .vscode/tasks.json", ".vscode/tasks.json")

	for _, policy := range []string{"extends: none", "guards: {forbidden_path: {exceptions: .netrc}}", "disabled_rules: '**'"} {
		files{"policy.yaml": policy}.WriteIn(t, filepath.Dir(s.Root))
		equal(t, policy, s.Works("cat .netrc"), "secret")
		s.Refuses("rm data/a", "denies change")
	}
}

func TestAProjectLoosensOnlyWhileItIsTrusted(t *testing.T) {
	const policy = "extends: team.yaml\nrego: rules\ndefault: allow\nguards:\n  forbidden_path: {exceptions: [.netrc]}\n"
	const rule = "package agentjail\ncandidate contains {\"action\": \"deny\", \"rule_id\": \"x\"} if input.sandboxfs.path == \"no\"\n"
	s := testbed.Ordinary().NewSandbox(t, "", files{
		".sandboxfs.yaml": policy, "team.yaml": "default: allow", "rules/a.rego": rule, "rules/b.rego": rule, ".netrc": "secret",
	})
	s.Flags = []string{"--policy", "strict"}
	isRefused := func(parts ...string) {
		t.Helper()
		r := s.Sh("cat .netrc")
		equal(t, "status", r.Status, 125)
		contains(t, r.Stderr, append(parts, "run 'sandboxfs trust'")...)
	}
	isRefused("runs Rego")
	contains(t, answer(t, s, "trust"), ".sandboxfs.yaml:2: runs Rego in the server: rules", ":5: sets the exceptions of forbidden_path: [.netrc]", "rules/a.rego")
	equal(t, "trusted", s.Works("cat .netrc"), "secret")
	s.Refuses("touch no", "rule 'x'")
	contains(t, s.Sh("sandboxfs trust").Stderr, "only a person outside")

	for _, change := range []string{"echo >> .sandboxfs.yaml", "echo >> team.yaml", "echo >> rules/a.rego", "cp rules/a.rego rules/c.rego", "rm rules/b.rego"} {
		s.Host(change)
		isRefused("has changed since it was trusted")
		answer(t, s, "trust")
	}
	answer(t, s, "trust", "--revoke")
	isRefused()
}

func TestAPolicyThatExtendsTheProjectsNeitherTrustsNorOpensIt(t *testing.T) {
	const policy = "default: deny\nextends: root/.sandboxfs.yaml\nrules: [{path: 'src/new*.txt', allow: [read, change]}]"
	s := testbed.Ordinary().NewSandbox(t, policy, files{
		".sandboxfs.yaml": "rules: [{path: 'src/**', deny: change}, {path: [docs, .netrc], allow: read}]", "src/": "", "docs/a": "a", ".netrc": "secret",
	})
	s.Refuses("echo x > src/new.txt", "rule 'src/**' denies change")
	equal(t, "what the project allows", s.Works("cat docs/a"), "a")

	s.Host("printf 'extends: none\nrules: [{path: .netrc, allow: read}]' > .sandboxfs.yaml")
	r := s.Sh("cat .netrc")
	equal(t, "status", r.Status, 125)
	contains(t, r.Stderr, "run 'sandboxfs trust'")
	equal(t, "named by the flag", answer(t, s, "run", "--policy", ".sandboxfs.yaml", "--", "cat", ".netrc"), "secret")
	answer(t, s, "trust")
	equal(t, "trusted", s.Works("cat .netrc"), "secret")
}

func TestAFlagsPatternForAnyDepthProtectsTheWholeRoot(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, `
rules:
  - {path: "**/*.csv", except: "**/public.csv", deny: read}
  - {path: "*.log", ask: read}
  - {path: "**/*.db", allow: search, deny: read}
  - {path: notes, deny: read}
guards: {forbidden_path: {additional_patterns: "**/*.bak"}}
`, files{".git/": "", "pkg/notes": "x", "k.csv": "x", "k.log": "x", "k.db": "x", "k.bak": "x", "public.csv": "a", "notes": "b"})
	cmd := s.Command("sandboxfs", "run", "--policy", s.PolicyFile(), "--", "sh", "-c", "cat notes ../k.csv ../k.log ../k.db ../k.bak ../public.csv ../notes")
	cmd.Dir = filepath.Join(s.Root, "pkg")
	equal(t, "output", s.Finish(cmd).Stdout, "ab")
}

func TestARunInASubfolderKeepsToItAndToTheProjectsRules(t *testing.T) {
	testbed.NeedPrograms(t, "git")
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, "rules: [{path: own, deny: change}]", files{
			".sandboxfs.yaml": "rules: [{path: app/data, deny: change}]", "app/data/a": "a", "app/own": "a", "app/src/a": "a\n", "lib/a": "lib",
		})
		s.Host(firstCommit + "; echo secret > .netrc")
		in := func(args ...string) testbed.Result {
			cmd := s.Command("sandboxfs", args...)
			cmd.Dir = filepath.Join(s.Root, "app")
			return s.Finish(cmd)
		}
		r := in("run", "-q", "--policy", s.PolicyFile(), "--", "sh", "-c",
			"cat ../lib/a ../.netrc; rm data/a own ../lib/a; echo b >> src/a; git commit -qam inside")
		equal(t, "output", r.Stdout, "lib")
		contains(t, r.Stderr, "holds credentials", "rule 'app/data' denies", "rule 'own' denies", "changes are limited to that folder", "--root")
		equal(t, "on the host", s.Host("git status -suno; git log -1 --format=%s"), "inside\n")

		contains(t, in("run", "-q", "--scope", "src", "--", "cat", "src/a", "own").Stderr, "read on 'app/own': outside this session's scope")
		contains(t, in("inspect", "data/a").Stdout, "app/data")
		equal(t, "status of undo", in("undo").Status, 0)
		s.Holds("app/src/a", "a\n")
		equal(t, "status with --root", in("run", "-q", "--root", "..", "--", "rm", "../lib/a").Status, 0)
	})
}

func TestTheHomeIsNeverFoundAsTheRoot(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", nil)
	r := s.Host(`cd; mkdir -p .git project; echo private > notes; cd project; sandboxfs run -q -- sh -c 'echo $SANDBOXFS_ROOT; cat ../notes || true'`)
	equal(t, "output", r, s.Home+"/project\n")
}

func TestAReloadKeepsAPolicyThatHasGoneMissingAndShowsChanges(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", files{".sandboxfs.yaml": "rules: [{path: a, deny: change}]", "a": "a"})
	s.Mount()
	for change, want := range map[string]string{
		"rm .sandboxfs.yaml":                           "has vanished",
		"echo rules: > .sandboxfs.yaml":                "has lost all its rules",
		"echo 'extends: protect-ci' > .sandboxfs.yaml": "has lost all its rules",
	} {
		s.Host(change)
		contains(t, s.Do("policy", "reload").Stderr, "the old policy stays in force", want)
		s.Refuses("rm a", "denies change")
	}
	s.Host("echo 'rules: [{path: b, ask: change}]' > .sandboxfs.yaml")
	contains(t, answer(t, s, "policy", "reload"), "removed  a: denies change\nadded    b: asks before change\n")
	s.Host("printf 'history: {required: true}\njail: {net: none}\n' >> .sandboxfs.yaml")
	contains(t, answer(t, s, "policy", "reload"), "added    history required: true\n", "added    jail net: none (from the next run on)\n")
}

func TestAReloadThatChangesNothingSaysSoAndNamesAHeldPolicy(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", files{".sandboxfs.yaml": "rules: [{path: a, deny: change}]"})
	s.Mount()
	contains(t, s.Sh("echo 'default: deny' > .sandboxfs.yaml").Stderr, "is held")
	contains(t, answer(t, s, "policy", "reload"), "nothing has changed", "a change to '.sandboxfs.yaml' is held")
}

func TestRunAndMountNameANearMissAsTheyStart(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", files{".sandboxfs.yaml": "rules: [{path: Src, deny: change}]", "src/a": "a"})
	const warning = ".sandboxfs.yaml:1: warning: 'Src' matches nothing: letter case and Unicode form count; write path: 'src'"
	contains(t, s.Do("run", "--", "true").Stderr, warning)
	contains(t, s.Host("sandboxfs mount --detach . ../mnt 2>&1; sandboxfs unmount ../mnt"), warning)
}

func TestASubfoldersOwnPolicyIsNamedFromTheTop(t *testing.T) {
	testbed.NeedPrograms(t, "git")
	s := testbed.Ordinary().NewSandbox(t, "", files{"packages/api/.sandboxfs.yaml": "default: deny"})
	s.Host(firstCommit)
	const note = "applies only to a session that starts there, and not to this one: packages/api/.sandboxfs.yaml"
	contains(t, s.Do("run", "--", "sleep", "0.2").Stderr, note)
	contains(t, answer(t, s, "policy", "check", "--strict"), note)
}

func TestAFailureAfterARefusalIsNotBlamedOnTheJail(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", files{"fixtures/id_rsa": "key"})
	const hint = "if the command lacked something"
	contains(t, s.Do("run", "--", "false").Stderr, hint)
	said := s.Do("run", "--", "cat", "fixtures/id_rsa").Stderr
	contains(t, said, "exceptions", "run `sandboxfs trust`")
	omits(t, said, hint)
}

func TestANewcomersPolicyHolds(t *testing.T) {
	testbed.NeedPrograms(t, "git")
	s := testbed.Ordinary().NewSandbox(t, "", files{
		"src/a": "a\n", "migrations/1": "a\n", ".github/workflows/ci.yml": "a\n", "package.json": "a\n", ".sandboxfs.yaml": `
extends: protect-ci
rules:
  - path: src
    deny: [delete, move]
  - path: migrations
    deny: [change]
  - path: package.json
    ask: [change]
`,
	})
	s.Host(firstCommit)
	equal(t, "policy check", answer(t, s, "policy", "check"), "no errors or warnings\n")
	s.Works("echo b >> src/a; sed -i s/a/c/ src/a; git restore src/a; echo new > src/b")
	s.Sh(`for f in src/a migrations/1 .github/workflows/ci.yml package.json; do mv $f moved; rm -f $f; git rm -qf $f; git mv $f moved; done
		for f in migrations/1 .github/workflows/ci.yml package.json; do echo b >> $f; sed -i s/a/b/ $f; echo b > new; mv -f new $f; done
		mv src moved; git clean -qfd src; rm -f new`)
	equal(t, "changes on the host", s.Host("git status -s"), "?? src/b\n")
}

func TestNoDeleteSparesWhatIsNewOrGenerated(t *testing.T) {
	testbed.NeedPrograms(t, "git")
	s := testbed.Ordinary().NewSandbox(t, "extends: no-delete", files{".gitignore": "node_modules\n", "node_modules/x/a": "a", "old/a": "a\n", "old/b": "b\n"})
	s.Host(firstCommit)
	s.Works("mkdir -p new/dir; echo x > new/dir/a; sed -i s/x/y/ new/dir/a; ln -s a new/l; git init -q new; rm -rf new node_modules; mkdir node_modules")
	s.Lacks("node_modules/x")
	for _, script := range []string{
		"sed -i s/a/a/ old/a; rm old/a", "echo x > old/a; git restore old/a; rm old/a", "mv old/a node_modules/a", "mv old node_modules/",
	} {
		contains(t, s.Sh(script).Stderr, "can be deleted in this sandbox")
		s.Holds("old/a", "a\n")
	}
	s.Sh("mkdir box; mv old/b box; mv box node_modules/; rm -rf box node_modules")
	s.Holds("node_modules/box/b", "b\n")
	contains(t, s.Sh("git commit -q --allow-empty -m new; rm .git/objects/$(git rev-parse HEAD | sed 's,..,&/,')").Stderr, "git's history")
}

func TestGrepCannotSpellOutAnUnreadableFile(t *testing.T) {
	const policy = "rules: [{path: pin, deny: read}]\nguards: {information_flow: {labels: {l: {paths: pin}}}}"
	s := testbed.Ordinary().NewSandbox(t, policy, files{"pin": "pin=4711\n", "open": "pin\n"})
	for _, pattern := range []string{"^pin=4", "4711|0000", "pin=", "[0-9]"} {
		r := s.Sh("sandboxfs grep '" + pattern + "'")
		omits(t, r.Stdout, "pin:")
		contains(t, r.Stderr, "could spell the content out")
	}
	equal(t, "matches", s.Sh("sandboxfs grep 471 pin; sandboxfs grep pin=47 pin; sandboxfs grep -i PIN").Stdout, "open:1\npin:1\n")
	contains(t, s.Sh("sandboxfs grep 471").Stderr, "only whole words were matched in 1 file that may not be read")
	contains(t, answer(t, s, "log"), "search", "it may be searched but not read")
	s.Refuses("sandboxfs grep 1234 pin; echo x > out", "labelled 'l'")

	r := s.Sh(`for i in $(seq 101); do exec 3<>.sandboxfs/query; echo '{"op":"grep","pattern":"4711"}' >&3; cat <&3; done`)
	equal(t, "answers", strings.Count(r.Stdout, `"count":1`), 100)
	contains(t, r.Stdout, "has used all its 100 searches")
}
