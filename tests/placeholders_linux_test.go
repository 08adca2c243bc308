package tests

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// withMountPoints is the start of a command line for bubblewrap, with the mount points that agents ask for.
const withMountPoints = `bwrap --dev-bind / / --tmpfs "$PWD/.agents" --tmpfs "$PWD/.codex" ` +
	`--ro-bind /dev/null "$PWD/.claude/settings.json" --ro-bind /dev/null "$PWD/.git/config.worktree" `

// forEachNesting runs test in each kind of sandbox in which bubblewrap can start.
// That leaves out root under sandboxfs run, because root has no capabilities there.
func forEachNesting(t *testing.T, test func(t *testing.T, open func(policy string, content files, flags ...string) *testbed.Sandbox)) {
	testbed.NeedPrograms(t, "bwrap")
	opener := func(t *testing.T, u testbed.User, mount bool) func(string, files, ...string) *testbed.Sandbox {
		return func(policy string, content files, flags ...string) *testbed.Sandbox {
			s := u.NewSandbox(t, policy, content)
			s.Flags = append(s.Flags, flags...)
			if mount {
				s.Mount()
			}
			return s
		}
	}
	t.Run("run", func(t *testing.T) { test(t, opener(t, testbed.Ordinary(), false)) })
	t.Run("mount", func(t *testing.T) {
		testbed.ForEachUser(t, func(t *testing.T, u testbed.User) { test(t, opener(t, u, true)) })
	})
}

// logLines returns the newest session's decisions, one a line, each as its verdict, operation and path.
func logLines(s *testbed.Sandbox) string {
	var lines []string
	for _, record := range s.Log() {
		if record["verdict"] != nil {
			lines = append(lines, fmt.Sprint(record["verdict"], " ", record["op"], " ", record["path"]))
		}
	}
	return strings.Join(lines, "\n")
}

// runAs runs a script under an agent's profile.
func runAs(s *testbed.Sandbox, agent, script string, flags ...string) testbed.Result {
	return s.Do(slices.Concat([]string{"run", "--profile", agent}, s.Flags, flags, []string{"--", "sh", "-c", script})...)
}

// worksAs is runAs for a script that must succeed and print nothing to its standard error.
func worksAs(t *testing.T, s *testbed.Sandbox, agent, script string, flags ...string) string {
	t.Helper()
	r := runAs(s, agent, "set -e; "+script, flags...)
	if r.Status != 0 || r.Stderr != "" {
		t.Fatalf("%s: %+v", script, r)
	}
	return r.Stdout
}

func TestMountPointsLeaveNoTraceUnderAnyPolicy(t *testing.T) {
	for _, flags := range [][]string{
		{"--policy", "default"}, {"--policy", "no-delete"}, {"--policy", "read-only"},
		{"--policy", "strict"}, {"--policy", "protect-tests"}, {"--scope", "sandbox/src/**"},
	} {
		t.Run(filepath.Base(flags[1]), func(t *testing.T) {
			forEachNesting(t, func(t *testing.T, open func(string, files, ...string) *testbed.Sandbox) {
				s := open("", files{"src/a": "a\n", ".git/HEAD": ""}, flags...)
				before := testbed.TakeSnapshot(t, s.Root)
				out := s.Works(withMountPoints + `cat src/a
					stat -c %F .codex .claude/settings.json; ls -A .codex; cat .claude/settings.json
					rm .claude/settings.json .git/config.worktree; rmdir .agents .claude; test ! -e .agents`)
				equal(t, "output", out, "a\ndirectory\nregular empty file\n")
				equal(t, "changes", before.Diff(testbed.TakeSnapshot(t, s.Root)), "")
				equal(t, "log", logLines(s), "")
			})
		})
	}
}

func TestGitDoesNotSeeMountPoints(t *testing.T) {
	testbed.NeedPrograms(t, "git")
	forEachNesting(t, func(t *testing.T, open func(string, files, ...string) *testbed.Sandbox) {
		s := open("", files{"a": "a"})
		s.Host("git init -q")
		out := s.Works(withMountPoints + `--ro-bind /dev/null "$PWD/.bashrc" git add -A; git status --short; ls -A`)
		equal(t, "status", out, "A  a\n.git\na\n")
	})
}

func TestAHiddenNameServesAsAMountPoint(t *testing.T) {
	forEachNesting(t, func(t *testing.T, open func(string, files, ...string) *testbed.Sandbox) {
		s := open(`rules: [{path: ["vault/**", key], hide: true}]`, files{"vault/a": "secret", "key": "secret"})
		before := testbed.TakeSnapshot(t, s.Root)
		out := s.Works(`bwrap --dev-bind / / --tmpfs "$PWD/vault" --ro-bind /dev/null "$PWD/key" true
			ls -A vault; cat key; test ! -e vault/a; rm key; rmdir vault`)
		equal(t, "output", out, "")
		equal(t, "log", logLines(s), "")
		r := s.Sh(`bwrap --dev-bind / / --tmpfs "$PWD/vault" --ro-bind /dev/null "$PWD/key" true
			chmod 644 key; echo x > key || echo x > vault/a || echo refused`)
		equal(t, "writing", r.Stdout, "refused\n")
		equal(t, "changes", before.Diff(testbed.TakeSnapshot(t, s.Root)), "")
	})
}

func TestAPlaceholderBecomesRealWithItsContent(t *testing.T) {
	forEachNesting(t, func(t *testing.T, open func(string, files, ...string) *testbed.Sandbox) {
		s := open("", files{"a": "a"})
		out := s.Works(`bwrap --dev-bind / / --dir "$PWD/one/two" --dir "$PWD/moved" --ro-bind /dev/null "$PWD/file" true
			ls; inode=$(stat -c %i one); (cd one/two; mkdir -p three/four; echo deep > f; cat f); test $inode = $(stat -c %i one)
			ls; chmod 644 file; echo text >> file; ls; cat file; mv a moved/
			echo copied | bwrap --dev-bind / / --file 0 "$PWD/copy" true`)
		equal(t, "output", out, "a\ndeep\na\none\na\nfile\none\ntext\n")
		s.Holds("one/two/f", "deep\n")
		s.Holds("file", "text\n")
		s.Holds("moved/a", "a")
		s.Holds("copy", "copied\n")
		contains(t, logLines(s), "allow mkdir one\nallow mkdir one/two\n", "allow create file", "allow create copy")
		if s.Mounted == nil {
			s.Host("sandboxfs undo")
			equal(t, "after undo", s.Host("ls"), "a\n")
		}
	})
}

func TestMountsSurviveTheirFolderBecomingReal(t *testing.T) {
	forEachNesting(t, func(t *testing.T, open func(string, files, ...string) *testbed.Sandbox) {
		s := open("", nil)
		// The first sleep separates the two changes. The second outlasts the dentry's TTL, so that the kernel looks the directory up again.
		out := s.Works(`bwrap --dev-bind / / --tmpfs "$PWD/dir/mounted" sh -ec '
			echo kept > dir/mounted/f; sleep 0.2; echo real > dir/notes; sleep 1.1; ls dir; cat dir/mounted/f'`)
		equal(t, "output", out, "notes\nkept\n")
		s.Holds("dir/notes", "real\n")
		s.Lacks("dir/mounted")
	})
}

func TestARefusalBeneathAPlaceholderChangesNothing(t *testing.T) {
	forEachNesting(t, func(t *testing.T, open func(string, files, ...string) *testbed.Sandbox) {
		s := open(`rules: [{path: "**/locked", deny: [mutate-content, mutate-structure], reason: not this}]`, files{"a": ""})
		for _, script := range []string{"echo x > dir/locked", "mkdir dir/locked", "mv a dir/locked", "ln -s a dir/locked", "ln a dir/locked"} {
			s.Refuses(`bwrap --dev-bind / / --dir "$PWD/dir" true; `+script, "not this")
		}
		s.Refuses(`echo x | bwrap --dev-bind / / --file 0 "$PWD/locked" true`, "not this")
	})
}

func TestPlaceholdersFollowTheirFolderAndYieldToRealFiles(t *testing.T) {
	forEachNesting(t, func(t *testing.T, open func(string, files, ...string) *testbed.Sandbox) {
		s := open("", files{"dir/": "", "gone/": "", "new": "new\n"})
		out := s.Works(`bwrap --dev-bind / / --dir "$PWD/dir/p" --dir "$PWD/gone/p" --ro-bind /dev/null "$PWD/file" true
			mv dir other; echo x > other/p/f; mv -f new file; cat file; rm -r gone; mkdir gone; test ! -e gone/p`)
		equal(t, "output", out, "new\n")
		s.Holds("other/p/f", "x\n")
		s.Holds("file", "new\n")
		if s.Mounted != nil {
			s.Works(`bwrap --dev-bind / / --dir "$PWD/late" true`)
			s.Host("mkdir late; echo host > late/f")
			equal(t, "the host's file", s.Works("timeout 20 sh -c 'until cat late/f 2>/dev/null; do sleep .1; done'"), "host\n")
		}
	})
}

func TestAProgramThatOnlyClaimsToBeBubblewrapGainsNothing(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open func(string, files, ...string) *testbed.Sandbox) {
		s := open("extends: read-only", files{"a": "a"})
		const claim = "printf bwrap > /proc/$$/comm; "
		s.Refuses(claim+"echo x > new", "read-only")
		s.Refuses(claim+"echo x > a", "read-only")
		s.Refuses(claim+`i=0; while [ $i -le 4096 ]; do true > "f$i" || exit; i=$((i+1)); done`, "only 4096")
	})
}

func TestAnAgentsOwnPlaceholdersAreNotTheModels(t *testing.T) {
	testbed.NeedPrograms(t, "setsid")
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, "", files{".git/HEAD": ""})
		worksAs(t, s, "claude", "mkdir -p .claude/.cc-writes .git/lfs/tmp; true > .git/config.worktree; setsid -w mkdir .git/remotes", "--quiet")
		equal(t, "on the host", s.Host("find . | sort"), ".\n./.git\n./.git/HEAD\n./.git/remotes\n")
	})
}

func TestAnOrdinaryUserCanMountAFreshProc(t *testing.T) {
	testbed.NeedPrograms(t, "bwrap")
	s := testbed.Ordinary().NewSandbox(t, "", nil)
	equal(t, "pid 1", s.Works("bwrap --dev-bind / / --unshare-pid --as-pid-1 --proc /proc cat /proc/1/comm"), "cat\n")
}

func TestOnlyTheAgentsOwnProbeGoesUnrecorded(t *testing.T) {
	testbed.NeedPrograms(t, "node", "setsid")
	const onMainThread = `node -e 'try { fs.readFileSync(".env") } catch (e) { console.log(e.code) }'`
	const onAnotherThread = `node -e 'fs.readFile(".env", e => console.log(e.code))'`
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		// The default preset alone would give stand-ins, and so refuse nothing.
		const refusesDotenv = "extends: default\nguards: {forbidden_path: {additional_patterns: [.env, .env.local]}}"
		s := u.NewSandbox(t, refusesDotenv, files{".env": "A=b", ".env.local": "A=b"})
		out := worksAs(t, s, "gemini", onMainThread+"; cat .sandboxfs/why", "--fail-on-deny")
		contains(t, out, "EACCES\nNothing has been refused in this session.\n")
		equal(t, "log", logLines(s), "")
		for _, script := range []string{
			"cat .env", "read line < .env", onAnotherThread, "setsid -w " + onMainThread, strings.Replace(onMainThread, ".env", ".env.local", 1),
		} {
			r := runAs(s, "gemini", script+"; true", "--fail-on-deny")
			equal(t, script, r.Status, 1)
			contains(t, r.Stderr, "policy denied read on '.env")
			contains(t, logLines(s), "deny open .env")
		}
	})
}

func TestGitIsAHelperOnlyInTheAgentsSession(t *testing.T) {
	testbed.NeedPrograms(t, "git", "setsid")
	for _, agent := range []string{"claude", "codex"} {
		t.Run(agent, func(t *testing.T) {
			s := testbed.Self().NewSandbox(t, "", files{"src/a": "a"})
			s.Host("git init -q")
			s.Flags = []string{"--scope", "sandbox/src/**"}
			r := runAs(s, agent, "git rev-parse --git-dir")
			contains(t, r.Stderr, "not a git repository")
			equal(t, "log", logLines(s), "")
			for _, script := range []string{"setsid -w git rev-parse --git-dir", "setsid -w sh -c 'git rev-parse --git-dir; true'"} {
				runAs(s, agent, script)
				contains(t, logLines(s), "deny open .git/HEAD")
			}
		})
	}
}

func TestLooksBeforeTheFirstCallAreLoggedButNotBlamedOnTheModel(t *testing.T) {
	hook := func(event string) string {
		const call = `"tool_name":"Bash","tool_input":{"command":"true"}`
		return fmt.Sprintf(`echo '{"hook_event_name":%q,%s}' | sandboxfs hook; `, event, call)
	}
	before := hook("PreToolUse")
	after := hook("PostToolUse")
	const look = "cat CLAUDE.md; "
	for name, c := range map[string]struct {
		agent, script string
		trips, told   bool
	}{
		"a look at the start":   {agent: "claude", script: look + before + after},
		"a change at the start": {agent: "claude", script: "echo x > CLAUDE.md; " + before + after, trips: true, told: true},
		"a look after a call":   {agent: "claude", script: look + before + look + before + after, trips: true, told: true},
		"no hook":               {agent: "claude", script: look, trips: true},
		"no profile":            {agent: "none", script: look + before + after, trips: true, told: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := testbed.Self().NewSandbox(t, "", files{"CLAUDE.md": "notes"})
			r := runAs(s, c.agent, c.script+"true", "--fail-on-deny", "--scope", "sandbox/src/**")
			equal(t, "--fail-on-deny trips", r.Status == 1, c.trips)
			equal(t, "the model is told", strings.Contains(r.Stdout, "CLAUDE.md"), c.told)
			contains(t, logLines(s), "deny open CLAUDE.md")
		})
	}
}
