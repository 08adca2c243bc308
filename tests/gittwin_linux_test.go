package tests

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

var (
	gitSeed   = flag.Uint64("git-seed", 1, "the first seed of the random git commands")
	gitRounds = flag.Uint64("git-rounds", 1, "how many repositories get random git commands, for each policy")
)

// twinFiles are those that the random commits touch. Some are protected, some held, and one has a credential file's name.
var twinFiles = []string{
	"a", "src/b", "src/deep/c", "tests/d", "tests/unit/e", "src/f_test.go", ".vscode/tasks.json", ".husky/pre-commit", ".env.test", "sub/.envrc",
}

// gitPlayer draws everyday commands.
type gitPlayer struct{ *rand.Rand }

func (p gitPlayer) pick(from ...string) string { return from[p.IntN(len(from))] }

func (p gitPlayer) branch() string { return p.pick("main", "b1", "b2", "b3") }

func (p gitPlayer) edit(file string) string {
	return fmt.Sprintf("mkdir -p $(dirname %s) && echo %d >> %[1]s", file, p.IntN(1000))
}

// commit changes, removes or makes executable a few files, and commits them.
func (p gitPlayer) commit() (script string) {
	for range 1 + p.IntN(3) {
		file := p.pick(twinFiles...)
		script += p.pick(p.edit(file), p.edit(file), "rm -f "+file, p.edit(file)+" && chmod +x "+file) + "; "
	}
	return script + "git add -A; git commit -qm change --allow-empty; "
}

// history makes a repository with three branches. Its remote, in the home, is one commit ahead on each.
func (p gitPlayer) history() string {
	script := "git init -q -b main; "
	for _, file := range twinFiles {
		script += p.edit(file) + "; "
	}
	script += "git add -A; git commit -qm first; git init -q --bare ~/up.git; git remote add origin ~/up.git; "
	for _, branch := range []string{"b1", "b2", "b3", "main"} {
		script += "git checkout -qB " + branch + " main; " + p.commit() + p.commit() + p.commit()
		script += "git push -qu origin " + branch + "; git reset -q --hard HEAD~1; "
	}
	return script
}

// command draws a command. A rule may refuse it outright only if it is not one that checks out or merges.
func (p gitPlayer) command() (script string, mayBeRefused bool) {
	file := p.pick(twinFiles...)
	if p.IntN(4) == 0 {
		return p.pick(p.edit(file), p.edit(file), p.edit(file), "rm "+file, "git rm -q "+file), true
	}
	other := p.branch()
	orGiveUp := func(command string) string {
		name, _, _ := strings.Cut(command, " ")
		return "git " + command + " || git " + name + " " + p.pick("--abort", "--abort", "--quit; git reset -q --hard")
	}
	return p.pick(
		"git checkout "+other, "git checkout -f "+other, "git switch "+other, "git switch --detach "+other+"~1", "git checkout -",
		"git commit -am work", "git add -A; git commit -m work", "git commit --amend -am amended",
		orGiveUp("merge --no-edit "+other), orGiveUp("rebase "+other), orGiveUp("cherry-pick "+other), orGiveUp("revert --no-edit HEAD"),
		"git merge --no-edit "+other+" || git commit -am resolved", "git pull --rebase || git rebase --abort", "git pull --ff-only",
		"git stash", "git stash -u", "git stash pop || git reset -q --hard", "git stash apply || git reset -q --hard",
		"git reset --hard "+other, "git reset --hard", "git reset HEAD~1", "git restore .", "git restore --source "+other+" "+file,
		"git checkout "+other+" -- "+file, "git push -fu origin "+other, "git tag -f latest", "git gc -q",
	), false
}

// gitState is a script that prints the refs, the status and the tree.
const gitState = `git for-each-ref; git rev-parse HEAD; git stash list --format=%H; git status --porcelain --branch -uall
	git config --get-regexp ^branch; find . -name .git -prune -o -type f -printf '%m ' -exec cksum {} ';' | sort -k4`

func TestSlowRandomGitCommandsAgreeWithABareTwin(t *testing.T) {
	forEachGit(t, func(t *testing.T, use func(*testbed.Sandbox)) {
		for i, preset := range []string{"default", "protect-tests", "no-delete"} {
			for seed := *gitSeed; seed < *gitSeed+*gitRounds; seed++ {
				t.Run(fmt.Sprint(preset, "/", seed), func(t *testing.T) {
					playGit(t, gitPlayer{rand.New(rand.NewPCG(seed, uint64(i)))}, preset, use)
				})
			}
		}
	})
}

func playGit(t *testing.T, player gitPlayer, preset string, use func(*testbed.Sandbox)) {
	const commands = 60
	history := player.history()
	s := testbed.Ordinary().NewSandbox(t, "extends: "+preset, nil)
	twin := testbed.Ordinary().NewSandbox(t, "", nil)
	for _, side := range []*testbed.Sandbox{s, twin} {
		use(side)
		side.Env = append(side.Env, "GIT_AUTHOR_DATE=2020-01-01T00:00Z", "GIT_COMMITTER_DATE=2020-01-01T00:00Z", "GIT_EDITOR=true")
		side.Host(history)
	}
	s.Mount()
	protected := protectedOnHost(s, preset)
	for range commands {
		script, mayBeRefused := player.command()
		r := s.Sh("(" + script + ") >&2; echo $?; " + gitState)
		t.Log(script, "\n", r.Stderr)
		if mayBeRefused && strings.Contains(r.Stderr, "policy denied") {
			continue
		}
		if want := twin.Host("set +e; (" + script + ") >/dev/null 2>&1; echo $?; " + gitState); r.Stdout != want {
			t.Fatalf("inside:\n%s\nin the twin:\n%s", r.Stdout, want)
		}
		protected.check(t)
	}
	s.Unmount()
	answer(t, s, "accept", "--all")
	equal(t, "after accept", s.Host(isSound+gitState), twin.Host(gitState))
}

// hostProbe is a script whose output on the host must not change.
type hostProbe struct {
	s             *testbed.Sandbox
	script, first string
}

func protectedOnHost(s *testbed.Sandbox, preset string) hostProbe {
	script := "cksum .vscode/* .husky/* sub/.envrc 2>&1 || true; "
	switch preset {
	case "protect-tests":
		script += "cksum tests/d tests/unit/e src/f_test.go 2>&1 || true"
	case "no-delete":
		script += "ls " + strings.Join(strings.Fields(s.Host("git ls-files")), " ")
	}
	return hostProbe{s, script, s.Host(script)}
}

func (p hostProbe) check(t *testing.T) {
	t.Helper()
	equal(t, "the host's protected files", p.s.Host(p.script), p.first)
}
