package tests

import (
	"os"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// asAgent runs a script as a stand-in for the agent of that name.
func asAgent(t *testing.T, s *testbed.Sandbox, name, script string) testbed.Result {
	t.Helper()
	must(t, os.WriteFile("/srv/"+name, []byte("#!/bin/sh\n"+script), 0o755))
	return s.Do("run", "--quiet", "--", "/srv/"+name)
}

func TestAProfileMakesStateWritableAndKeepsSettingsReadOnly(t *testing.T) {
	for name, c := range map[string]struct{ login, state, settings, project string }{
		"claude": {".credentials.json", "shell-snapshots", "settings.json hooks/h plugins/p skills/s agents/a", ".mcp.json .claude/settings.local.json"},
		"codex":  {"auth.json", "log", "config.toml hooks.json .env rules/r", ".codex/config.toml"},
		"gemini": {"oauth_creds.json", "tmp", "settings.json .env extensions/e commands/c", ".gemini/settings.json"},
	} {
		for _, home := range []string{"fresh", "used"} {
			t.Run(name+"/"+home, func(t *testing.T) {
				testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
					dir, content, attempts := "home/."+name+"/", files{}, []string{}
					for file := range strings.FieldsSeq(c.settings) {
						content[dir+file] = "host"
						attempts = append(attempts, "echo agent > /srv/"+dir+file, "mv /srv/"+dir+strings.Split(file, "/")[0]+" /srv/"+dir+"aside")
					}
					for file := range strings.FieldsSeq(c.project) {
						attempts = append(attempts, "mkdir -p $(dirname "+file+"); echo agent > "+file)
					}
					want := "/srv/" + dir + c.login + "\n"
					if content[dir+c.login] = "old"; home == "fresh" {
						content, want = nil, ""
					}
					s := onLaptop(t, u, content)
					r := asAgent(t, s, name, eachFails(attempts...)+"set -e; cd ~/."+name+"; mkdir "+c.state+"; echo agent | tee "+c.login+" unknown.toml > "+c.state+"/s")
					equal(t, "result", r, testbed.Result{})
					equal(t, "what reached the host", s.Host("grep -rlx agent . ~/."+name+" || true"), want)
					equal(t, "the next run", asAgent(t, s, name, "cd ~/."+name+"; cat "+c.login+" "+c.state+"/s").Stdout, "agent\nagent\n")
					equal(t, "another command", asAgent(t, s, "other", eachFails("touch ~/."+name+"/"+c.login)).Stdout, "")
				})
			})
		}
	}
}

func TestConversationsReachTheHostWhereverTheFolderIs(t *testing.T) {
	s := onLaptop(t, testbed.Ordinary(), nil)
	s.Env = append(s.Env, "CODEX_HOME=/srv/moved", "GEMINI_CLI_HOME=/srv/moved")
	equal(t, "claude", asAgent(t, s, "claude", "echo a > ~/.claude/projects/p"), testbed.Result{})
	equal(t, "codex", asAgent(t, s, "codex", "echo b > /srv/moved/sessions/s; mkdir $CODEX_SQLITE_HOME"), testbed.Result{})
	equal(t, "gemini", asAgent(t, s, "gemini", "mkdir /srv/moved/.gemini/tmp"), testbed.Result{})
	equal(t, "on the host", s.Host("cat ~/.claude/projects/p /srv/moved/sessions/s"), "a\nb\n")
}

func TestClaudeSavesItsMixedFileToACopy(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := onLaptop(t, u, files{"home/.claude.json": "host\n", "home/.claude/settings.json": "-> ../../dotfiles/s", "dotfiles/s": "linked\n"})
		s.Host("touch -d yesterday ~/.claude.json")
		const save = `set -e; f=$CLAUDE_CONFIG_DIR/.claude.json; cat $f; mkdir $f.lock; echo agent > $f.tmp; mv $f.tmp $f; rmdir $f.lock`
		equal(t, "first", asAgent(t, s, "claude", save), testbed.Result{Stdout: "host\n"})
		equal(t, "second", asAgent(t, s, "claude", save), testbed.Result{Stdout: "agent\n"})
		equal(t, "the host's", s.Host("cat ~/.claude.json; echo newer > ~/.claude.json"), "host\n")
		equal(t, "third", asAgent(t, s, "claude", save), testbed.Result{Stdout: "newer\n"})
		r := asAgent(t, s, "claude", "cd ~/.claude; cat settings.json;"+eachFails("echo >> settings.json", "rm settings.json"))
		equal(t, "settings behind a symlink", r, testbed.Result{Stdout: "linked\n"})
	})
}

func TestARootInsideTheAgentsFolderStaysUnderThePolicy(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := onLaptop(t, u, files{"home/.codex/worktrees/w/.env": "SECRET"})
		s.Root = "/srv/home/.codex/worktrees/w"
		equal(t, "seen", asAgent(t, s, "codex", "cat .env ../w/.env; echo new > f").Stdout, "")
		s.Holds("f", "new\n")
	})
}
