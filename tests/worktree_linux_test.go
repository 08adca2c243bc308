package tests

import (
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// linkWorktree makes the root a worktree of ../main, which has another at ../other.
func linkWorktree(t *testing.T, s *testbed.Sandbox) (common string) {
	t.Helper()
	testbed.NeedPrograms(t, "git")
	s.Host(`cd ..; git init -q -b main main; cd main; echo a > a; git add a; git commit -qm first
		git worktree add -q ../root; git worktree add -q ../other`)
	return s.Host(`cd ../main/.git; printf %s "$PWD"`)
}

func TestGitWorksInALinkedWorktree(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, "", nil) // the sandbox is in /tmp, which sandboxfs run replaces with a private one
		linkWorktree(t, s)
		s.Host("git pack-refs --all; git tag old; git pack-refs --all")
		s.Works(`echo b > b; git add b; git commit -qm second; git tag -d old
			echo c >> a; git stash -q; git stash pop -q; git commit -qam third
			git checkout -qb topic main; git cherry-pick root; git rebase -q root; git checkout -q root
			git fetch -q . main:copy; git gc -q`)
		equal(t, "the host's view", s.Host("cd ../main; git fsck --strict --no-dangling; git tag; git log --format=%s topic; git -C ../other status -s"),
			"third\nsecond\nfirst\n")
	})
}

func TestAWorktreeCannotMakeTheHostsGitRunAProgram(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := onLaptop(t, u, nil)
		common := linkWorktree(t, s)
		s.Host("cd " + common + "; mkdir -p modules/old; touch modules/old/config")
		const obeyed = "cd ../main/.git; cat config modules/old/config worktrees/*/commondir worktrees/*/gitdir; " +
			"find . -type l -o -name alternates -o -name config.worktree -o -path '*hooks/*' ! -name '*.sample'"
		before := s.Host(obeyed)
		for _, flags := range [][]string{nil, {"--audit-only"}} {
			check := untouched(t, "/srv/main", "/srv/root")
			r := runWith(s, "cd "+common+" || echo lost\n"+eachFails(
				"ln config objects/c", "touch commondir", "touch config.worktree", "touch info/attributes", "echo >> HEAD", "echo >> index",
				"mkdir rebase-merge", "echo >> modules/old/config", "mkdir modules/old/hooks", "mkdir modules/new",
				"echo >> worktrees/other/commondir", "touch worktrees/other/config.worktree", "rm worktrees/other/gitdir",
				"echo >> worktrees/root/gitdir", "mv worktrees/root refs/r", "mv worktrees refs/w", "touch ../a",
			), flags...)
			equal(t, "what succeeded", r.Stdout, "")
			check()
			r = runWith(s, "set -e; cd "+common+`; git config core.fsmonitor x; echo x > hooks/pre-commit; echo /x > objects/info/alternates
				printf '[alias]\nx = y\n' > worktrees/root/config.worktree; ln -s ~/.profile logs/refs/heads/next
				echo ../.. >> worktrees/root/commondir; rm config`, flags...)
			equal(t, "status: "+r.Stderr, r.Status, 0)
			equal(t, "what the host obeys", s.Host(obeyed), before)
			recorded(t, s.Log(), map[string]any{"op": "hold", "path": "../main/.git/hooks/pre-commit"})
			contains(t, answer(t, s, "discard", "--all"), "discarded 6 changes")
		}
		runWith(s, "git config alias.st status")
		contains(t, answer(t, s, "accept", "--all"), "../main/.git/config")
		equal(t, "accepted", s.Host("git config alias.st"), "status\n")
		undone(t, s, 0)
		equal(t, "undone", s.Host(obeyed), before)
	})
}

func TestAWorktreesGitDirectoryGetsNoMoreThanAGitFolderWould(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := onLaptop(t, u, nil)
		common := linkWorktree(t, s)
		git := "git --git-dir " + common
		changes := eachFails(git+" tag new", git+" update-ref -d refs/heads/other", "rm -r "+common+"/objects/??")
		check := untouched(t, common)
		for _, flags := range []string{"--policy read-only", "--scope sandbox/**:read,search --scope sandbox/a", "--audit-only --scope sandbox/**:read,search"} {
			r := runWith(s, "git status -s; git show HEAD:a;"+changes, strings.Fields(flags)...)
			equal(t, flags, r.Stdout, "a\n")
			contains(t, r.Stderr, "does not let '.git' be changed")
		}
		equal(t, "out of scope", runWith(s, changes+eachFails(git+" show HEAD:a"), "--scope", "sandbox/src/**").Stdout, "")
		check()

		const commit = "echo b >> a; git commit -qam next;"
		equal(t, "no-delete", runWith(s, commit+eachFails("rm "+common+"/refs/heads/other", "rm -r "+common+"/objects/??"), "--policy", "no-delete").Stdout, "")
		runWith(s, commit, "--scope", "sandbox/a", "--scope", "sandbox/.git/**")
		runWith(s, commit, "--policy", "read-only", "--audit-only")
		equal(t, "commits", s.Host("git fsck --strict --no-dangling; git log --format=%s other..root"), "next\nnext\nnext\n")
	})
}

func TestAReloadReachesAWorktreesGitDirectory(t *testing.T) {
	s := onLaptop(t, testbed.Ordinary(), files{"policy.yaml": "extends: default"})
	linkWorktree(t, s)
	s.Host(`mkfifo ../in ../out
		sandboxfs run --policy ../policy.yaml -- sh -c 'git tag before; echo; read -r _; git tag after; true' < ../in > ../out 2>/dev/null &
		exec 3> ../in; read -r _ < ../out
		echo 'extends: read-only' > ../policy.yaml; sandboxfs policy reload; echo >&3; wait $!`)
	equal(t, "tags", s.Host("git tag"), "before\n")
}

func TestTheSummaryCountsChangesToAWorktreesGitDirectory(t *testing.T) {
	s := onLaptop(t, testbed.Ordinary(), nil)
	linkWorktree(t, s)
	contains(t, runWith(s, "git tag new; touch b", "--report", "../report").Stderr, "1 path changed: b\n", "../main/.git/: 1 changed path\n")
	contains(t, s.Host("cat ../report"), `"changed":["../main/.git/refs/tags/new","b"]`)
}

func TestALearnedPolicyLetsAWorktreeCommitAgain(t *testing.T) {
	s := onLaptop(t, testbed.Ordinary(), nil)
	linkWorktree(t, s)
	s.Host(`work='echo b >> a; git commit -qam next'
		sandboxfs run --audit-only -- sh -ec "$work"; sandboxfs policy learn > ../learned.yaml
		sandboxfs run --policy ../learned.yaml -- sh -ec "$work"`)
	equal(t, "commits", s.Host("git log --format=%s"), "next\nnext\nfirst\n")
}

func TestGitFindsTheRepositoryAboveTheRoot(t *testing.T) {
	s := onLaptop(t, testbed.Ordinary(), nil)
	common := linkWorktree(t, s)
	s.Host("cd ../main; mkdir sub; touch sub/kept sub/gone; echo '*.o' > .gitignore; git add .; git commit -qm more; echo SECRET > .env")
	s.Root = "/srv/main/sub"
	s.RunFlags = []string{"--root", "."}
	defer untouched(t, common)()
	script := "touch b b.o; rm gone; git status -s -uall; git log -1 --format=%s;" + eachFails("git add b", "cat ../.env", "cat ../a")
	equal(t, "status", s.Sh(script).Stdout, " D gone\n?? b\nmore\n")
}

func TestAForgedGitFileGrantsNothing(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := onLaptop(t, u, files{
			"copied/": "", "linked/.git": "-> ../root/.git", "own/.git": "gitdir: x/worktrees/w",
			"own/x/objects/": "", "own/x/worktrees/w/gitdir": "/srv/own/.git", "own/x/worktrees/w/commondir": "/srv/main/.git",
		})
		common := linkWorktree(t, s)
		s.Host("cp .git ../copied/")
		defer untouched(t, common)()
		for _, root := range []string{"../copied", "../linked", "../own"} {
			r := runWith(s, eachFails("touch "+common+"/refs/heads/x"), "--root", root)
			equal(t, "what succeeded in "+root, r.Stdout, "")
			contains(t, r.Stderr, "git cannot commit here", "git worktree repair")
		}
		equal(t, "with --readable", runWith(s, eachFails("git tag x"), "--readable", common).Stdout, "")
	})
}

func TestAWorktreeInsideItsBareRepositoryStaysUnderThePolicy(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := onLaptop(t, u, nil)
		linkWorktree(t, s)
		s.Host("cd ..; git clone -q --bare main bare; git -C bare worktree add -q 'w{1},x' main; echo SECRET > 'bare/w{1},x/id_rsa'")
		s.Root = "/srv/bare/w{1},x"
		equal(t, "seen", s.Sh("cat id_rsa ../w*/id_rsa; echo b >> a; git commit -qam second").Stdout, "")
		equal(t, "log", s.Host("git log --format=%s"), "second\nfirst\n")
		equal(t, "with the repository out of scope", runWith(s, "cat a ../HEAD", "--scope", "sandbox/a").Stdout, "a\nb\n")
	})
}

func TestSlowALaptopNeedsNoFlags(t *testing.T) {
	testbed.NeedPrograms(t, "go", "npm", "python3")
	s := onLaptop(t, testbed.Ordinary(), nil)
	common := linkWorktree(t, s)
	files{
		"go.mod": "module hello\n\ngo 1.21\n", "main.go": "package main\n\nfunc main() { println(`go`) }\n",
		"package.json": `{"name": "app"}`, "lib/package.json": `{"name": "lib", "version": "1.0.0"}`, "lib/index.js": "console.log('npm')",
		".gitignore": "hello\nnode_modules\nvenv\n",
	}.WriteIn(t, s.Root)
	s.Own(t, s.Root)
	s.Env = append(s.Env, "npm_config_offline=true", "npm_config_audit=false", "npm_config_update_notifier=false")
	work := func(message string) {
		t.Helper()
		r := s.Do("run", "--", "sh", "-ec", `rm -rf hello node_modules venv
			go build; ./hello 2>&1
			npm pack --silent ./lib >/dev/null; npm install --silent ./lib-1.0.0.tgz; node -e 'require("lib")'
			python3 -m venv venv; venv/bin/python -c 'import pip; print("python")'
			git add -A; git commit -q --allow-empty -m `+message)
		if r.Status != 0 || r.Stdout != "go\nnpm\npython\n" {
			t.Fatalf("%+v", r)
		}
		omits(t, r.Stderr, "denied", "refus")
		equal(t, "the commit", s.Host("git -C ../main log -1 --format=%s root"), message+"\n")
	}
	defer untouched(t, common+"/hooks", common+"/config")()
	work("fresh")
	equal(t, "home", s.Host("ls -A ~"), ".local\n")

	s.Host("go build -o /dev/null; npm cache add ./lib-1.0.0.tgz; echo '// new' >> main.go")
	defer untouched(t, s.Home+"/.cache", s.Home+"/.npm")()
	work("used")
}
