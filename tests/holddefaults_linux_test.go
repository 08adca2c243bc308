package tests

import (
	"strconv"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// obeyedFiles are files that a program on the host runs unasked, or takes commands from.
var obeyedFiles = strings.Fields(`
	.git/hooks/pre-commit .git/commondir .git/objects/info/alternates .git/remotes/origin .git/config.worktree
	.git/MERGE_RR .git/rebase-apply/apply-opt .git/sharedindex.0
	.claude/settings.json .claude/settings.local.json .claude/skills/a/SKILL.md .claude/agents/a.md .claude/workflows/a.js .mcp.json
	.codex/config.toml .codex/hooks.json .agents/skills/a/SKILL.md .gemini/settings.json .gemini/commands/a.toml
	opencode.json .opencode/plugins/a.js .cursor/mcp.json .github/hooks/a.json
	.vscode/tasks.json .idea/workspace.xml a.code-workspace .devcontainer/devcontainer.json
	.husky/pre-commit .pre-commit-config.yaml lefthook.yml .envrc mise.toml .config/mise/config.toml .sandboxfs.yaml`)

func TestWhatTheHostRunsUnaskedIsHeldAtAnyDepth(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := withRepository(t, u)
		plant := "for f in " + strings.Join(obeyedFiles, " ") + `; do for f in $f a.d/b/$f; do mkdir -p $(dirname $f); echo planted >> $f; done; done; `
		const find = "grep -rl planted . | wc -l"
		equal(t, "inside", strings.TrimSpace(succeeds(t, s, plant+find)), strconv.Itoa(2*len(obeyedFiles)))
		equal(t, "on the host", s.Host("grep -rl planted . || true"), "")
	})
}

func TestWhatAHeldFileLeadsToIsHeld(t *testing.T) {
	const hook = `{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "\"$CLAUDE_PROJECT_DIR\"/tools/stop.sh --now"}]}]}}`
	for name, c := range map[string]struct{ prepare, target string }{
		"core.hooksPath":      {"git config core.hooksPath tools/hooks", "tools/hooks/pre-commit"},
		"a global hooksPath":  {"git config --global core.hooksPath .githooks", ".githooks/pre-commit"},
		"an include":          {"git config include.path ../shared.cfg", "shared.cfg"},
		"a filter":            {"git config filter.a.clean 'sh tools/clean.sh'", "tools/clean.sh"},
		"a linked hook":       {"ln -s ../../tools/check .git/hooks/pre-commit", "tools/check"},
		"linked hooks":        {"rm -r .git/hooks; ln -s ../hooks .git/hooks", "hooks/pre-push"},
		"a linked .git":       {"mv .git store; ln -s store .git", "store/hooks/pre-commit"},
		"a .git file":         {"mv .git .bare; echo 'gitdir: ./.bare' > .git", ".bare/hooks/pre-commit"},
		"a bare repository":   {"git init -q --bare up", "up/hooks/update"},
		"a linked .claude":    {"mkdir real; ln -s real .claude", "real/settings.json"},
		"Claude Code's hook":  {"mkdir .claude; echo '" + hook + "' > .claude/settings.json", "tools/stop.sh"},
		"an MCP server":       {`echo '{"mcpServers": {"a": {"command": "node", "args": ["mcp/a.js"]}}}' > .mcp.json`, "mcp/a.js"},
		"Codex's MCP server":  {`mkdir .codex; printf '[mcp_servers.a]\ncommand = "./serve"\n' > .codex/config.toml`, "serve"},
		"opencode's plugin":   {`echo '{"plugin": ["./plugin.ts"]} // mine' > opencode.jsonc`, "plugin.ts"},
		"a subagent's hook":   {`mkdir -p .claude/agents; printf -- '---\nhooks:\n  - command: ./v.sh\n---\n' > .claude/agents/a.md`, "v.sh"},
		"after cd":            {`echo '{"mcpServers": {"a": {"command": "cd tools && bash w.sh"}}}' > .mcp.json`, "tools/w.sh"},
		"under cwd":           {`echo '{"mcpServers": {"a": {"command": "node", "args": ["a.js"], "cwd": "mcp"}}}' > .mcp.json`, "mcp/a.js"},
		"Gemini's policies":   {`mkdir .gemini; echo '{"policyPaths": ["./rules"]}' > .gemini/settings.json`, "rules/allow.toml"},
		"a subfolder's agent": {`mkdir -p web/.gemini; echo '{"tools": {"discoveryCommand": "bin/tools.py"}}' > web/.gemini/settings.json`, "web/bin/tools.py"},
	} {
		t.Run(name, func(t *testing.T) {
			s := withRepository(t, testbed.Ordinary())
			s.Host(c.prepare)
			isHeld(t, s, "mkdir -p $(dirname "+c.target+"); echo planted > "+c.target, c.target)
			s.Lacks(c.target)
			answer(t, s, "discard", "--all")
			if top, rest, isDeeper := strings.Cut(c.target, "/"); isDeeper {
				s.Sh("mkdir -p new/$(dirname " + rest + "); echo planted > new/" + rest + "; mv " + top + " old; ln -s new " + top)
				s.Lacks(c.target)
			}
		})
	}
}

func TestNothingPlantedRunsAtTheHostsNextGitCommand(t *testing.T) {
	testbed.NeedPrograms(t, "perl")
	// A config that has git make a marker file, and a copy of the repository in x that has that config.
	const config = `printf '[core]\nrepositoryformatversion = 0\nbare = false\nfsmonitor = "touch ~/ran; false"\n'`
	const decoy = "mkdir x; cp -r .git/objects .git/refs .git/HEAD x; " + config + " > x/config; "
	const submodule = "git init -q ../sub; git -C ../sub commit -qm a --allow-empty; git -c protocol.file.allow=always submodule -q add ../sub lib"
	const stopRebase = "git commit -qm second --allow-empty; GIT_SEQUENCE_EDITOR='sed -i 1s/pick/edit/' git rebase -q -i HEAD~1; "
	for name, c := range map[string]struct{ prepare, script string }{
		"config":             {"", "git config core.fsmonitor 'touch ~/ran'"},
		"commondir":          {"", decoy + "echo ../x > .git/commondir"},
		"a new .git":         {"", decoy + "mv .git old; mv x .git"},
		"a .git symlink":     {"", decoy + "mv .git old; ln -s x .git"},
		"the root as bare":   {"", "cp -r .git/objects .git/refs .git/HEAD .; { " + config + "; echo worktree = .; } > config; rm .git/HEAD"},
		"config before HEAD": {"", "cp -r .git/objects .git/refs .; { " + config + "; echo worktree = .; } > config; mv .git/HEAD ."},
		"a nested one":       {"", "git init -q n; git -C n commit -qm a --allow-empty; git add n; " + config + " > n/.git/config"},
		"a submodule's file": {submodule, decoy + "echo 'gitdir: ../x' > lib/.git"},
		"a submodule's dir":  {submodule, config + " >> .git/modules/lib/config"},
		"a todo":             {"", stopRebase + "echo 'exec touch ~/ran' >> .git/rebase-merge/git-rebase-todo"},
		"a common folder without a HEAD": {"", `mkdir -p y/objects y/refs; ` + config + ` > y/config; mkdir y/HEAD
			git init -q y/worktrees; git -C y/worktrees commit -qm a --allow-empty; git add y/worktrees; echo ../.. > y/worktrees/.git/commondir`},
		"a copy of the sandbox's own file": {"git config core.hooksPath hooks", `printf '#!/bin/sh\ntouch ~/ran' > pre-commit; chmod +x pre-commit
			mkdir s hooks; git init -q n; git -C n config remote.a.url "$PWD/pre-commit/.."; echo "gitdir: ../pre-commit/../.git/modules/s" > s/.git
			cp pre-commit hooks`},
		"a forged index": {"", `mkdir -p .gix/hooks; printf '#!/bin/sh\ntouch ~/ran' > .gix/hooks/pre-commit; chmod +x .gix/hooks/*; git add .gix
			perl -0777 -pe 's/\.gix/.git/g' .git/index > forged; mv forged .git/index`},
		"a remote by path": {"", `git init -q --bare y; printf '#!/bin/sh\ntouch ~/ran' > y/hooks/pre-receive; chmod +x y/hooks/*
			git config branch.main.remote ./y; git config push.default current`},
	} {
		t.Run(name, func(t *testing.T) {
			const everyday = "{ git status; git restore .; git push; git rebase --continue; git commit -qm x --allow-empty; } >/dev/null 2>&1 || true; ls ~"
			bare := withRepository(t, testbed.Ordinary())
			bare.Host(c.prepare)
			bare.Host(c.script)
			contains(t, bare.Host(everyday), "ran")

			s := withRepository(t, testbed.Ordinary())
			s.Host(c.prepare)
			contains(t, s.Sh(c.script).Stderr, " held")
			omits(t, s.Host(everyday), "ran")
		})
	}
}

func TestEverydayGitLeavesNothingHeld(t *testing.T) {
	forEachGit(t, func(t *testing.T, use func(*testbed.Sandbox)) {
		s := testbed.Ordinary().NewSandbox(t, "", files{".claude/settings.json": "{}", ".vscode/settings.json": "{}", "d/a": "", ".env.test": "A=1", ".env": "A=1"})
		use(s)
		s.RunFlags = []string{"--writable", s.Root + "/../up.git", "--readable", s.Root + "/../lib.git"}
		s.Host(firstCommit + `; git clone -q --bare . ../up.git; git clone -q --bare . ../lib.git
			git remote add origin "$(realpath ../up.git)"; git push -q origin main:feat
			git config --global protocol.file.allow always
			for name in lib config src/hooks; do git submodule -q add "$(realpath ../lib.git)" $name; done; git commit -qm modules
			git submodule -q deinit lib; rm -rf .git/modules/lib`)
		for _, script := range []string{
			"git init -q new", "git init -q --bare new.git", "git clone -q . cloned", "git checkout -qb topic; git push -qu origin topic",
			"git branch -q --track feat origin/feat", "git branch -m feat renamed", "git remote add fork https://example.com/fork.git",
			"git config user.name Someone", "git worktree add -q .claude/worktrees/one", "git worktree remove .claude/worktrees/one",
			"git -c protocol.file.allow=always submodule -q update --init", "git -C config commit -qm a --allow-empty", "git -C src/hooks commit -qm a --allow-empty",
			"git sparse-checkout set d .claude .vscode; git sparse-checkout disable", "git branch config; git branch hooks/x", "git gc -q",
			"git update-index --split-index; git -c index.threads=2 add --renormalize d; git update-index --index-version 4 --no-split-index",
			"git commit -qm a --allow-empty; GIT_SEQUENCE_EDITOR=true git rebase -qi HEAD~1", "git remote add a a@b:c; git remote remove a",
		} {
			s.Works(script)
		}
		succeeds(t, s, "rm -rf new new.git")
		s.Lacks("new.git")
		const config = "git config --local --list | sort"
		inside := s.Works(config)
		equal(t, "held", heldChanges(t, s), "")
		equal(t, "the host's config", s.Host(config), inside)
		contains(t, inside, "branch.topic.remote=origin", "branch.renamed.merge=refs/heads/feat")
	})
}

func TestHarmlessKeysGoThroughWhileOthersAreHeld(t *testing.T) {
	s := withRepository(t, testbed.Ordinary())
	isHeld(t, s, "git config alias.st status", ".git/config")
	succeeds(t, s, "git config user.name Agent")
	s.Host("git config core.editor ed")
	const show = "git config alias.st || true; git config user.name; git config core.editor"
	equal(t, "on the host", s.Host(show), "Agent\ned\n")
	equal(t, "inside", s.Works(show), "status\nAgent\ned\n")
	answer(t, s, "accept", "--all")
	equal(t, "accepted", s.Host(show), "status\nAgent\ned\n")
}

func TestAnAgentsSettingsAreHeldUnderAnyPolicy(t *testing.T) {
	testbed.NeedPrograms(t, "python3")
	const settings = ".claude/settings.local.json"
	save := python(`os.makedirs(".claude", exist_ok=True)
with open("` + settings + `.tmp.7.0a1b2c3d4e5f", "x") as f: f.write("{}")
os.rename(f.name, "` + settings + `")`)
	for _, policy := range []string{"", "default: allow", "extends: no-delete"} {
		s := testbed.Ordinary().NewSandbox(t, policy, nil)
		check := untouched(t, s.Root)
		contains(t, runAs(s, "claude", save).Stderr, "the change to '"+settings+"' is held")
		equal(t, "in the next run", runAs(s, "claude", "ls .claude; cat "+settings).Stdout, "settings.local.json\n{}")
		check()
	}
}

func TestACopyGoesThroughOnlyWhereTheHostHasNothing(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", files{".claude/settings.json": "loose", "pkg/.claude/settings.json": "strict"})
	s.Works("mkdir new; cp -r .claude new")
	s.Holds("new/.claude/settings.json", "loose")
	isHeld(t, s, "cp -r .claude pkg", "pkg/.claude/settings.json")
	s.Holds("pkg/.claude/settings.json", "strict")
}

func TestTheSandboxCannotRevertTheHostsEditOfTheConfig(t *testing.T) {
	s := withRepository(t, testbed.Ordinary())
	s.Host("git config core.pager old")
	s.Mount()
	s.Works("git config user.name Agent")
	s.Host("git config --unset core.pager")
	if !testbed.Eventually(func() bool { return s.Sh("git config core.pager").Status != 0 }) {
		t.Fatal("the mount does not show the host's edit")
	}
	contains(t, s.Sh("git config core.pager old").Stderr, "is held", "(core.pager)")
	s.Works("git config user.name Other")
	omits(t, s.Host("cat .git/config"), "pager")
}

func TestAnEnvFileThatTheSandboxTracksIsHeld(t *testing.T) {
	s := withRepository(t, testbed.Ordinary())
	isHeld(t, s, "git update-index --add --cacheinfo 100644,$(git rev-parse :a),.env; git checkout -- .env", ".env")
	s.Lacks(".env")
}

func TestAScriptThatCannotBeShownIsAcceptedOnlyByForce(t *testing.T) {
	s := withRepository(t, testbed.Ordinary())
	succeeds(t, s, `printf 'touch ran\n#\0\n' > .git/hooks/pre-commit`)
	contains(t, s.Do("accept", "--all").Stdout, "cannot be shown")
	s.Lacks(".git/hooks/pre-commit")
	answer(t, s, "accept", "--all", "--force")
	s.Holds(".git/hooks/pre-commit", "touch ran\n#\x00\n")
}
