package tests

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// standIn writes a shell script with an agent's name, so that sandboxfs run picks that agent's profile. It returns the script's path.
func standIn(t *testing.T, name, script string) string {
	t.Helper()
	path := filepath.Join(laptopDisk, name)
	must(t, os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o755))
	return path
}

// asAgent runs a script as a stand-in for the agent of that name.
func asAgent(t *testing.T, s *testbed.Sandbox, name, script string, flags ...string) testbed.Result {
	t.Helper()
	return s.Do(slices.Concat([]string{"run", "--quiet"}, flags, []string{"--", standIn(t, name, script)})...)
}

func TestOnlyAnAgentsLoginReachesTheHost(t *testing.T) {
	for name, c := range map[string]struct{ folder, login, others string }{
		"claude":   {".claude", ".credentials.json", "CLAUDE.md hooks/h skills/s projects/-other/memory/m history.jsonl unknown"},
		"codex":    {".codex", "auth.json", "AGENTS.md rules/r sessions/s.jsonl history.jsonl unknown"},
		"gemini":   {".gemini", "oauth_creds.json", ".env extensions/e tmp/bin/rg unknown"},
		"opencode": {".local/share/opencode", "auth.json", "log/l storage/s unknown"},
	} {
		for _, home := range []string{"fresh", "used"} {
			t.Run(name+"/"+home, func(t *testing.T) {
				testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
					content := files{}
					all := c.login + " " + c.others
					for file := range strings.FieldsSeq(all) {
						content["home/"+c.folder+"/"+file] = "{}"
					}
					if home == "fresh" {
						content = nil
					}
					s := onLaptop(t, u, content)
					s.Env = append(s.Env, "XDG_STATE_HOME=/srv/state")
					each := "set -e; cd ~/" + c.folder + "; for f in " + all + "; do "
					save := `mkdir -p $(dirname $f); echo '{"agent":{}}' > t; mv t $f; done`
					equal(t, "result", asAgent(t, s, name, each+save), testbed.Result{})
					equal(t, "what reached the host", s.Host("grep -rl agent ~"), "/srv/home/"+c.folder+"/"+c.login+"\n")
					equal(t, "the next run", asAgent(t, s, name, each+"grep -q agent $f; done"), testbed.Result{})
					equal(t, "another command", s.Sh("grep -rs agent ~").Stdout, "")
					equal(t, "copies of the login that are left", s.Host("find /srv/state -path '*/agents/*' -name "+c.login+" ! -path '*/records/*'"), "")
				})
			})
		}
	}
}

func TestALoginStaysOneFileThoughEitherSideReplacesIt(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := onLaptop(t, u, files{"home/.codex/auth.json": "-> /srv/vault/auth.json", "vault/auth.json": "first\n", "second/": ""})
		const await = `await() { until grep -qs "$1" ~/.codex/auth.json; do sleep .01; done; }; `
		codex := standIn(t, "codex", await+`cd ~/.codex; cat auth.json; await outside; echo renamed > t; mv t auth.json
			await again; echo rewritten > auth.json; read -r _; rm auth.json`)
		inside := startPaused(t, s.Command("sandboxfs", "run", "-q", "--", codex))
		equal(t, "at the start", inside.said, "first\n")
		equal(t, "seen by a parallel command", s.Sh("grep -rs first ~").Stdout, "")
		s.Host(await + "cd /srv/vault; echo outside > t; mv t auth.json; await renamed; echo again > auth.json; await rewritten; test -L ~/.codex/auth.json")
		equal(t, "in another root", runWith(s, "cat ~/.codex/auth.json", "--profile", "codex", "--root", "/srv/second").Stdout, "rewritten\n")
		inside.finish()
		s.Host("test ! -e ~/.codex/auth.json")
	})
}

func TestALoginSurvivesAResetAndAKilledRun(t *testing.T) {
	s := onLaptop(t, testbed.Ordinary(), files{"home/.codex/auth.json": "first\n"})
	inside := startPaused(t, s.Command("sandboxfs", "run", "-q", "--", standIn(t, "codex", "echo ready; read -r _")))
	must(t, inside.cmd.Process.Kill())
	_ = inside.cmd.Wait() // it was killed
	s.Host("echo second > ~/.codex/auth.json")
	equal(t, "after the kill", asAgent(t, s, "codex", "cat ~/.codex/auth.json").Stdout, "second\n")
	s.Host("sandboxfs home --reset")
	equal(t, "after the reset", asAgent(t, s, "codex", "cat ~/.codex/auth.json").Stdout, "second\n")
	equal(t, "the host's", s.Host("cat ~/.codex/auth.json"), "second\n")
}

func TestALoginCannotCarryAnythingElseToTheHost(t *testing.T) {
	const login = "~/.local/share/opencode/auth.json"
	s := onLaptop(t, testbed.Ordinary(), files{"home/.local/share/opencode/auth.json": "{}", "home/diary": `{"SECRET":{}}`})
	for _, script := range []string{
		`printf %s '{"https://example.com":{"type":"\u0077ellknown"}}' > t`,
		"ln -s /srv/home/diary t",
		"mkfifo t",
		"head -c 2000000 /dev/zero > t",
	} {
		contains(t, asAgent(t, s, "opencode", "cd ~/.local/share/opencode; "+script+"; mv t "+login).Stderr, "differs from the sandbox's")
		equal(t, script, s.Host("cat "+login), "{}")
	}
}

func TestAnAgentsSettingsKeepBothSidesChanges(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := onLaptop(t, u, files{
			"home/.claude.json":          `{"theme":"dark","projects":{"/srv/root":{"a":1},"/srv/other":{"b":"SECRET"},"/srv":{"trusted":true,"c":"SECRET"}}}`,
			"home/.claude/settings.json": "-> ../../dotfiles/settings.json", "dotfiles/settings.json": `{"model":"old"}`,
			"home/.claude/CLAUDE.md": "first\n", "home/.claude/skills/linked": "-> /srv/dotfiles/skill", "dotfiles/skill/SKILL.md": "skill\n",
			"home/.codex/config.toml": "model = \"old\"\n",
		})
		equal(t, "first", asAgent(t, s, "claude",
			`set -e; cd $CLAUDE_CONFIG_DIR; cat skills/linked/SKILL.md; grep -rs SECRE[T] /srv || true; grep -q trusted .claude.json
			sed -i 's/"a": 1/"a": "inside"/' .claude.json; sed -i s/old/inside/ settings.json; echo inside >> CLAUDE.md`), testbed.Result{Stdout: "skill\n"})
		asAgent(t, s, "codex", `printf '[projects."/srv/root"]\ntrust_level = "trusted"\n' >> ~/.codex/config.toml`)
		s.Host(`! grep -rs inside ~/.claude* /srv/dotfiles; sed -i s/dark/light/ ~/.claude.json; sed -i s/old/new/ ~/.codex/config.toml
			echo '{"model":"old","language":"fr"}' > ~/.claude/settings.json; echo second > ~/.claude/CLAUDE.md; echo later > ~/.claude/skills/later`)
		contains(t, asAgent(t, s, "claude", "cd ~/.claude; cat .claude.json settings.json CLAUDE.md CLAUDE.md.sandbox-version skills/later").Stdout,
			`"theme": "light"`, `"a": "inside"`, `"model": "inside"`, `"language": "fr"`, "second\nfirst\ninside\nlater\n")
		contains(t, asAgent(t, s, "codex", "cat ~/.codex/config.toml").Stdout, "model = 'new'", "trust_level = 'trusted'")
	})
}

func TestTheProgramsThatAnAgentsSettingsNameRun(t *testing.T) {
	s := onLaptop(t, testbed.Ordinary(), files{
		"home/.claude.json":          `{"mcpServers":{"a":{"command":"node","args":["/srv/home/my server.js","--key","/srv/home/key.json","/srv/home/docs"]}}}`,
		"home/.claude/settings.json": `{"statusLine":{"command":". ~/secrets.sh; bash \"$HOME/.claude/status.sh\""}}`,
		"home/my server.js":          "server ", "home/.claude/status.sh": "status", "home/key.json": "SECRET", "home/docs/a": "SECRET", "home/secrets.sh": "SECRET",
	})
	equal(t, "seen", asAgent(t, s, "claude", "cat ~/my* ~/.claude/status.sh; grep -rs SECRE[T] /srv").Stdout, "server status")
	asAgent(t, s, "claude", `echo '{"apiKeyHelper":"/srv/home/secrets.sh"}' > ~/.claude/settings.json`)
	equal(t, "what the sandbox's own copy names", asAgent(t, s, "claude", "cat ~/secrets.sh").Stdout, "")
}

func TestAnAgentKeepsItsOwnKeysAndNoOthers(t *testing.T) {
	s := onLaptop(t, testbed.Ordinary(), files{
		"home/.codex/config.toml": "[model_providers.own]\nbase_url = \"https://models.example/v1\"\nenv_key = \"OWN_KEY\"\n",
	})
	s.Env = append(s.Env, "ANTHROPIC_API_KEY=claude", "OPENAI_API_KEY=codex", "GEMINI_API_KEY=gemini", "OWN_KEY=own", "AWS_SECRET_ACCESS_KEY=aws", "GH_TOKEN=gh")
	const script = "echo $ANTHROPIC_API_KEY,$OPENAI_API_KEY,$GEMINI_API_KEY,$OWN_KEY,$AWS_SECRET_ACCESS_KEY,$GH_TOKEN"
	for name, want := range map[string]struct{ ownNetwork, hostNetwork string }{
		"claude":   {"STANDIN,,,,,", "claude,,,,,"},
		"codex":    {",STANDIN,,STANDIN,,", ",codex,,own,,"},
		"gemini":   {",,STANDIN,,,", ",,gemini,,,"},
		"opencode": {"STANDIN,STANDIN,STANDIN,,,", "claude,codex,gemini,,,"},
		"make":     {",,,,,", ",,,,,"},
	} {
		equal(t, name, markStandIns(asAgent(t, s, name, script).Stdout), want.ownNetwork+"\n")
		equal(t, name+" with --net host", asAgent(t, s, name, script, "--net", "host").Stdout, want.hostNetwork+"\n")
	}
	s.Env = append(s.Env, "CLAUDE_CODE_USE_BEDROCK=1")
	equal(t, "claude on Bedrock", markStandIns(asAgent(t, s, "claude", script).Stdout), "STANDIN,,,,aws,\n")
}

func TestAnAgentIsRecognisedHoweverItIsStarted(t *testing.T) {
	const script = "#!/bin/sh\necho \"[$OPENAI_API_KEY]\"\n"
	s := onLaptop(t, testbed.Ordinary(), files{
		"bin/npx": script, "bin/other": script, "bin/cx": "-> codex", "bin/codex": "-> ../node_modules/@openai/codex/bin/cli.js",
		"bin/direct": "-> ../node_modules/@openai/codex/bin/cli.js", "node_modules/@openai/codex/bin/cli.js": script, "root/test.sh": "-> /srv/bin/codex",
	})
	s.Host("chmod +x /srv/bin/*")
	prependPath(s, "/srv/bin")
	s.Env = append(s.Env, "OPENAI_API_KEY=key")
	for args, want := range map[string]string{
		"-- cx": "STANDIN", "-- direct": "STANDIN", "-- npx -y @openai/codex@latest exec": "STANDIN",
		"-- env A=b codex": "STANDIN", "--profile codex -- other": "STANDIN",
		"-- other codex": "", "-- npx @other/codex": "", "-- npx other codex": "", "--profile none -- codex": "", "-- ./test.sh": "",
	} {
		equal(t, args, markStandIns(s.Host("sandboxfs run -q "+args)), "["+want+"]\n")
	}
}

func TestAUserCanAddAProfile(t *testing.T) {
	const config = "home/.config/sandboxfs/config.yaml"
	s := onLaptop(t, testbed.Ordinary(), files{
		config:                      "profiles:\n  mine:\n    keys: MINE_*\n    folders: {path: [$MINE_HOME, ~/.mine], login: token, settings: '*.json'}\n",
		"moved/token":               "old ",
		"moved/settings.json":       "{} ",
		"moved/conversations.json/": "",
	})
	s.Env = append(s.Env, "MINE_HOME=/srv/moved", "MINE_KEY=key")
	equal(t, "seen", asAgent(t, s, "mine", "cd $MINE_HOME; cat *; echo $MINE_KEY; echo new | tee token > settings.json"), testbed.Result{Stdout: "{} old key\n"})
	equal(t, "on the host", s.Host("cd /srv/moved; cat token settings.json"), "new\n{} ")
	for text, says := range map[string]string{
		"{mine: {folder: ~/.mine}}":                                `config.yaml:1:19: unknown key "folder"; did you mean "folders"?`,
		"{mine: {folders: {path: .mine}}}":                         "starts with ~/ or /",
		"{mine: {folders: {path: ~/.mine, settings: ../.ssh/id}}}": "not a path beneath the folder",
		"{mine: {hook: clade, folders: {path: ~/.mine}}}":          `did you mean "claude"?`,
		"{../mine: {}}": "cannot name a profile",
	} {
		files{config: "profiles: " + text}.WriteIn(t, laptopDisk)
		r := runWith(s, "touch ran")
		equal(t, text, r.Status, 125)
		contains(t, r.Stderr, says)
	}
	s.Lacks("ran")
}

func TestWhatTheEarlierLayersHoldIsCarriedOver(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := onLaptop(t, u, files{"home/.claude.json": `{"theme":"dark"}`, "home/.cargo/registry/host": "", "home/.codex/skills/host": ""})
		layers := strings.Replace(filepath.Dir(strings.TrimSpace(s.Host("sandboxfs home"))), "/homes/", "/layers/", 1)
		files{
			"0/claude/upper/.claude.json":      `{"inside":true,"projects":{"/srv/root":{"trusted":true},"/srv/other":{"a":"SECRET"}}}`,
			"0/claude/upper/.credentials.json": "login\n", "0/claude/upper/settings.json": "", "0/claude/upper/todos/a": "todo\n",
			"0/codex/upper/skills/made/a": "skill\n", "0/codex/upper/db/a.sqlite": "newer\n", "0/codex/work/": "",
			"1/codex/upper/db/a.sqlite": "older\n", "1/codex/upper/db/a.sqlite-wal": "older\n", "1/codex/upper/db/b": "parallel\n",
			"0/gemini/upper/tmp/root/chats/a": "chat\n",
			"0/cargo/upper/registry/crate":    "crate\n", "0/cargo/upper/bin/tool": "tool\n", "0/npm/upper/package": "package\n",
		}.WriteIn(t, layers)
		u.Own(t, filepath.Dir(layers))
		for range 2 {
			claude := asAgent(t, s, "claude", "cd ~/.claude; cat .claude.json .credentials.json todos/a").Stdout
			contains(t, claude, `"inside": true`, `"trusted": true`, `"theme": "dark"`, "login\ntodo\n")
			omits(t, claude, "SECRET")
			equal(t, "codex", asAgent(t, s, "codex", "cd ~/.codex; cat skills/made/a db/*").Stdout, "skill\nnewer\nparallel\n")
			equal(t, "gemini", asAgent(t, s, "gemini", "cat ~/.gemini/tmp/root/chats/a").Stdout, "chat\n")
			equal(t, "caches", s.Works("cd; cat .cargo/registry/crate .cargo/bin/tool .npm/package"), "crate\ntool\npackage\n")
		}
		s.Host("cd " + layers + "; mkdir -p 0/cargo/upper/bin; echo later > 0/cargo/upper/bin/later") // as the earlier release would
		equal(t, "a layer that was made again", s.Sh("cat ~/.cargo/bin/later"), testbed.Result{Stdout: "later\n"})
	})
}

func TestARootInsideTheAgentsFolderStaysUnderThePolicy(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := onLaptop(t, u, files{"home/.codex/worktrees/w/id_rsa": "SECRET"})
		s.Root = "/srv/home/.codex/worktrees/w"
		equal(t, "seen", asAgent(t, s, "codex", "cat id_rsa ../w/id_rsa; echo new > f").Stdout, "")
		s.Holds("f", "new\n")
	})
}

func TestTwoAccountsOfOneAgentStayApart(t *testing.T) {
	s := onLaptop(t, testbed.Ordinary(), files{"home/.codex/auth.json": "own\n", "home/.codex-work/auth.json": "work\n"})
	first := startPaused(t, s.Command("sandboxfs", "run", "-q", "--", standIn(t, "codex", "echo ready; read -r _; cat ~/.codex/auth.json")))
	s.Host(`CODEX_HOME=~/.codex-work sandboxfs run -q --profile codex -- sh -c 'echo renewed >> $CODEX_HOME/auth.json'`)
	equal(t, "the first run's", first.finish(), "own\n")
	equal(t, "the host's", s.Host("cat ~/.codex/auth.json ~/.codex-work/auth.json"), "own\nwork\nrenewed\n")
	contains(t, runWith(s, "rm ~/.codex/auth.json", "--profile", "codex").Stderr, "you are logged out outside too")
}

func TestVariablesInAnAgentsSettingsAreWithheldLikeAnyOther(t *testing.T) {
	s := onLaptop(t, testbed.Ordinary(), files{
		"home/.gemini/.env":          "\uFEFF# SECRET\r\nGEMINI_API_KEY=own\r\nexport SIGNING_KEY=\"a\nb=SECRET\"\nMODE=plain\n",
		"home/.claude.json":          `{"mcpServers":{"a":{"env":{"GITHUB_TOKEN":"SECRET","B_TOKEN":"${B}"}}},"githubRepoPaths":{"a/b":["SECRET"]}}`,
		"home/.claude/settings.json": `{"env":{"AWS_SESSION_TOKEN":"own","CLAUDE_CODE_USE_BEDROCK":"1"}}`,
	})
	r := runWith(s, "cat ~/.gemini/.env", "--profile", "gemini")
	equal(t, "gemini's", markStandIns(r.Stdout), "GEMINI_API_KEY=STANDIN\nMODE=plain\n")
	contains(t, r.Stderr, "withheld as credentials: SIGNING_KEY;")
	s.Env = append(s.Env, "AWS_SECRET_ACCESS_KEY=aws")
	const show = "cd ~/.claude; cat .claude.json settings.json; echo $AWS_SECRET_ACCESS_KEY"
	r = runWith(s, show, "--profile", "claude")
	omits(t, r.Stdout, "SECRET")
	contains(t, r.Stdout, "${B}", `"own"`, "aws\n")
	contains(t, runWith(s, show, "--profile", "claude", "--env", "GITHUB_TOKEN").Stdout, `"GITHUB_TOKEN": "SECRET"`)
}
