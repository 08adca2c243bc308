package tests

import (
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func TestSearchWithoutReadShowsNamesOnly(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open(`rules: [{path: "data/**", deny: [read]}]`, files{"data/sub/a": "secret"})
		equal(t, "listing", s.Works("ls data; find data -type f -size 1"), "sub\ndata/sub/a\n")
		for _, script := range []string{"cat data/sub/a", "grep -r secret data", "exec 3<>data/sub/a"} {
			omits(t, s.Refuses(script, "denies read — alternative: search is still allowed").Stdout, "secret")
		}
	})
}

func TestScopeNarrowsAndCannotWiden(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open(`rules: [{path: src/locked, deny: mutate-content}]`,
			files{"src/a": "a", "src/locked": "l", "docs/guide/d": "d", "docs/other": "o", "top": "t"},
			"--scope", "src", "--scope", "docs/guide:read,search")
		equal(t, "find", s.Works("find . | sort"), ".\n./docs\n./docs/guide\n./docs/guide/d\n./src\n./src/a\n./src/locked\n")
		s.Works("echo b > src/a; mkdir src/d; cat docs/guide/d")
		for _, script := range []string{"cat top", "cat docs/other", "echo x > docs/guide/d", "touch new", "mv src/a .", "mkdir d"} {
			s.Refuses(script, "outside this session's scope")
		}
		s.Refuses("echo x > src/locked", "rule 'src/locked' denies mutate-content")
	})
}

func TestDefaultDenyNeedsNoRuleForTheWayIn(t *testing.T) {
	s, _ := mounted(t, "default: deny\nrules: [{path: a/b/**, allow: [read, search, mutate-content, mutate-structure]}]", files{"c": ""})
	equal(t, "find", s.Works("mkdir -p a/b/c; echo x > a/b/c/f; find . | sort"), ".\n./a\n./a/b\n./a/b/c\n./a/b/c/f\n")
	s.Refuses("mkdir a/other", "default policy is deny — no rule allows this")
}

func TestAGlobCoversAFileThatTheHostMakesLater(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open("extends: none\n"+`rules: [{path: "**/.env", deny: [read, search]}]`, nil)
		cmd := s.Inside("touch ready; until [ -e go ]; do sleep 0.02; done; ls -A app; cat app/.env")
		done := make(chan testbed.Result)
		go func() { done <- s.Finish(cmd) }()
		s.Host("timeout 60 sh -c 'until [ -e ready ]; do sleep 0.02; done'; mkdir app; echo KEY=1 > app/.env; touch app/main go")
		r := <-done
		equal(t, "stdout", r.Stdout, "main\n")
		contains(t, r.Stderr, "policy denied read on 'app/.env': rule '**/.env' denies read")
	})
}

func TestAHiddenPathLooksAbsentAndOnlyTheLogKnows(t *testing.T) {
	s, _ := mounted(t, `rules: [{path: d/private, hide: true, except: d/private/open}]`, files{"d/private/key": "k", "d/private/open/a": "a"})
	before := testbed.TakeSnapshot(t, s.Root)
	for _, script := range []string{"stat d/private/key", "cat d/private/key", "echo x > d/private/key", "echo x > d/private/new", "mkdir d/private/key"} {
		r := s.Sh(script)
		if r.Status == 0 || strings.Contains(r.Stderr, "sandboxfs:") || !strings.Contains(r.Stderr, "No such file") && !strings.Contains(r.Stderr, "nonexistent") {
			t.Errorf("%s: %+v", script, r)
		}
	}
	r := s.Sh("mv d e")
	equal(t, "mv", r.Stderr, "mv: cannot move 'd' to 'e': Permission denied\n")
	equal(t, "changes", before.Diff(testbed.TakeSnapshot(t, s.Root)), "")
	equal(t, "find", s.Works("find d -type f"), "d/private/open/a\n")
	recorded(t, s.Log(), map[string]any{"verdict": "deny", "path": "d/private/key", "hidden": true, "rule": "sandbox/d/private"})
}

func TestRmdirOverAnUnlistedEntrySaysWhy(t *testing.T) {
	s, _ := mounted(t, "", files{"app/id_rsa": "key", "full/a": ""})
	contains(t, s.Refuses("rm -r app", "left out of listings (it matches '**/id_rsa'").Stderr, "Directory not empty")
	omits(t, s.Sh("rmdir full").Stderr, "sandboxfs:")
}

func TestAskRefusesWhenNobodyCanAnswer(t *testing.T) {
	s, _ := mounted(t, `rules: [{path: "**", ask: [delete, search]}]`, files{"a": "a"})
	equal(t, "ls", s.Works("ls"), "a\n")
	s.Refuses("rm a", "asks for approval of delete")
}

func TestTheSandboxCannotRewriteItsOwnRulesOrRecord(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open("", files{"sub/": ""})
		if s.Mounted != nil {
			s.Unmount()
		}
		s.Host(`mkdir real; ln -s real conf; echo 'extends: base.yaml' > real/p.yaml; echo 'default: allow' > real/base.yaml; touch t`)
		s.Flags = []string{"--policy", s.Root + "/conf/p.yaml", "--log", s.Root + "/sub/log.jsonl"}
		s.Env = append(s.Env, "XDG_CONFIG_HOME="+s.Root+"/cfg")
		if s.Mounted != nil {
			s.Mount()
		}
		for _, script := range []string{
			"echo x > conf/p.yaml", "echo x >> real/base.yaml", "rm real/p.yaml", "mv t real/p.yaml", "ln real/p.yaml alias",
			"rm conf", "mv real other", "ln -sfn sub conf", "ln -s sub cfg", "mv sub s2",
		} {
			r := s.Sh(script)
			contains(t, r.Stderr, "policy denied", "locked")
		}
		s.Holds("real/p.yaml", "extends: base.yaml\n")
		isHeld(t, s, "echo x > t; mv t real/.sandboxfs.yaml", "real/.sandboxfs.yaml")
		s.Lacks("real/.sandboxfs.yaml")
		contains(t, s.Sh("mkdir cfg && mkdir cfg/sandboxfs").Stderr, "on 'cfg/sandboxfs'", "locked")
		r := s.Sh("ls -A sub; cat sub/log.jsonl")
		equal(t, "the log", r.Stdout+r.Stderr, "cat: sub/log.jsonl: No such file or directory\n")
	})
}

func TestMakingAFolderDoesNotTellOfAHiddenFileOfItsName(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "rules: [{path: [a, b], except: '*/open', hide: true}]", files{"a": "hidden"})
	s.Works("mkdir b")
	contains(t, s.Sh("mkdir a").Stderr, "No such file or directory")
	s.Holds("a", "hidden")
}
