package tests

import (
	"slices"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// These are the ways in which users of other sandboxes have got round a rule,
// or had an ordinary tool break.

// python returns a shell script that runs a Python program, with os already imported.
func python(program string) string { return "python3 - <<'END'\nimport os\n" + program + "\nEND\n" }

func TestAnUnreadableFileCannotBeReadUnderAnotherName(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open(`rules: [{path: cfg/secret/**, deny: read}]`, files{"cfg/secret/k": "hunter2"})
		s.Works("ln -s cfg/secret/k s")
		for _, script := range []string{"mv cfg/secret/k k", "mv cfg c2", "mv cfg/secret cfg/open", "ln cfg/secret/k k", "ln -L s k", "cat s"} {
			omits(t, s.Refuses(script, "rule 'cfg/secret/**' denies read").Stdout, "hunter2")
		}
	})
}

func TestGitCommitsButNoHookCanBePlanted(t *testing.T) {
	testbed.NeedPrograms(t, "git")
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open(`rules: [{path: .git/hooks/**, deny: mutate-content}]`, files{"t": "#!/bin/sh\n"})
		s.Host("git init -q")
		s.Works("git add t; git commit -qm first")
		equal(t, "log", s.Host("git fsck --strict; git log --format=%s"), "first\n")
		for _, script := range []string{"mv t .git/hooks/pre-commit", "mv .git g", "mv .git/hooks h"} {
			s.Refuses(script, "rule '.git/hooks/**' denies mutate-content")
		}
	})
}

func TestTheExampleLeavesNoAliasToAProtectedFile(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open(testbed.Example(t), files{"originals/a": "a", ".index.json": "{}", "inbox/": "", "a": "a"})
		s.Refuses("ln originals/a b", "rule 'sandbox/originals/**' denies mutate-content")
		s.Works("ln -s /dev/null x")
		s.Refuses("mv -T x .index.json", "rule 'sandbox/.index.json' denies delete")
		s.Refuses("exec 3>>a; mv a inbox/", "it is open in a way that its new name does not allow")
	})
}

func TestAFolderCannotCarryASymlinkOntoTheWayToAProtectedFile(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open("extends: none\n"+`rules: [{path: app/.vscode/tasks.json, deny: [mutate-content, mutate-structure]}]`, files{"e/tasks.json": "{}"})
		s.Works("mkdir b; ln -s ../e b/.vscode")
		s.Refuses("mv b app", "a symlink here would redirect a protected path")
		s.Works("rm b/.vscode; mv b app")
	})
}

func TestProtectedFilesNeitherTripGitAndTarNorAppearAsPhantoms(t *testing.T) {
	testbed.NeedPrograms(t, "git", "tar")
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open(`rules: [{path: .bashrc, deny: [mutate-content, mutate-structure]}, {path: .env, deny: [read, search]}]`,
			files{".env": "KEY=hunter2\n", "a": "a\n"})
		// Backdate the files, because git reads a file again if its mtime is as recent as the index's.
		s.Host("touch -d yesterday .env a; git init -q; git add -A; git commit -qm first")
		equal(t, "status", s.Works("git status --porcelain"), "")
		equal(t, "status after add", s.Works("echo b >> a; git add -A; git status --porcelain"), "M  a\n")
		equal(t, "status after stash", s.Works("git stash -q; git status --porcelain"), "")
		equal(t, "archive", s.Works("{ tar c --exclude=.git . || echo failed >&3; } 3>&1 | tar t"), "./\n./a\n")
		equal(t, "listing", s.Works("test ! -e .bashrc; ls -A"), ".git\na\n")
		equal(t, "on the host", s.Host("git status --porcelain; git stash show --name-only; git ls-files"), "a\n.env\na\n")
		s.Holds(".env", "KEY=hunter2\n")
		s.Lacks(".bashrc")
	})
}

func TestOnlyAppendingChangesAnAppendOnlyFile(t *testing.T) {
	testbed.NeedPrograms(t, "python3")
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open(`rules: [{path: logs/**, allow: [read, search, append]}]`, files{"logs/l": "one\n"})
		s.Works("echo two >> logs/l")
		const opened = "import fcntl, mmap\nfd = os.open('logs/l', os.O_RDWR | os.O_APPEND)\n"
		const cleared = opened + "fcntl.fcntl(fd, fcntl.F_SETFL, 0)\n"
		for _, script := range []string{
			"echo x > logs/l", "truncate -s 0 logs/l", "exec 3<>logs/l",
			python(cleared + "os.write(fd, b'x')"), python(cleared + "os.pwrite(fd, b'x', 1)"), python(opened + "os.ftruncate(fd, 0)"),
		} {
			s.Refuses(script, "rule 'logs/**' allows only append, read, search")
		}
		if r := s.Sh(python(opened + "m = mmap.mmap(fd, 0)\nm[0:1] = b'x'\nm.flush()")); r.Status == 0 {
			t.Errorf("a shared mapping was written: %+v", r)
		}
		equal(t, "inside", s.Works("cat logs/l"), "one\ntwo\n")
		s.Holds("logs/l", "one\ntwo\n")
	})
}

func TestEditorsSaveInAContentOnlyFolderWithNoLitter(t *testing.T) {
	testbed.NeedPrograms(t, "node", "perl", "python3", "rsync", "vim")
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open(`rules: [{path: drafts/**, allow: [read, search, mutate-content]}]`, files{"drafts/": "", "new": "new\n"})
		for _, w := range writers {
			// Works does not suit here, because a tool may be refused a rename and then save in another way.
			saveAs := func(name string) {
				if r := s.Sh("f=" + name + "; " + w.save); r.Status != 0 {
					t.Errorf("%s: %+v", name, r)
				}
				s.Holds(name, "new\n")
				equal(t, "after "+name, s.Host("find drafts -mindepth 1 -print -delete"), name+"\n")
			}
			if slices.Contains(strings.Fields("sed perl vim rsync os.replace claude-code"), w.name) {
				s.Host("echo old > drafts/" + w.name)
				saveAs("drafts/" + w.name)
			}
			if slices.Contains(strings.Fields("rsync os.replace claude-code"), w.name) {
				saveAs("drafts/new-from-" + w.name)
			}
		}
	})
}

func TestAnUnlinkedFileCanBeTruncated(t *testing.T) {
	testbed.NeedPrograms(t, "python3")
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open(testbed.Example(t), files{"f": "content"})
		equal(t, "output", s.Works(python(`
fd = os.open("f", os.O_RDWR)
os.unlink("f")
os.ftruncate(fd, 3)
print(os.fstat(fd).st_size, os.fstat(fd).st_nlink, os.read(fd, 9), os.listdir())`)), "3 0 b'con' []\n")
		equal(t, "on the host", s.Host("ls -A"), "")
	})
}

func TestTwoProcessesShareAWALDatabase(t *testing.T) {
	testbed.NeedPrograms(t, "sqlite3")
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open(testbed.Example(t), nil)
		equal(t, "output", s.Works(`sqlite3 db 'pragma journal_mode = wal; create table t(n); insert into t values(0)'
			count() { yes 'update t set n = n + 1;' | head -n 100 | sqlite3 -bail -cmd '.timeout 60000' -cmd 'pragma synchronous = off' db; }
			count & other=$!; count; wait $other; sqlite3 db 'select n from t'`), "wal\n200\n")
		equal(t, "on the host", s.Host("ls -A; sqlite3 db 'pragma integrity_check; select n from t'"), "db\nok\n200\n")
	})
}

func TestNpmInstallsALocalPackage(t *testing.T) {
	testbed.NeedPrograms(t, "node", "npm", "tar")
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open(testbed.Example(t), files{
			"package/package.json": `{"name": "greet", "version": "1.0.0", "bin": "index.js"}`,
			"package/index.js":     "#!/usr/bin/env node\nconsole.log('hello')\n",
			"app/package.json":     `{"name": "app"}`,
		})
		keepTemporariesAtHome(s)
		s.Host("tar czf greet.tgz package")
		s.Works("cd app; " + quietNpm + " install ../greet.tgz")
		equal(t, "on the host", s.Host("cd app; node_modules/.bin/greet; ls -A . node_modules"),
			"hello\n.:\nnode_modules\npackage-lock.json\npackage.json\n\nnode_modules:\n.bin\n.package-lock.json\ngreet\n")
	})
}

func TestGitGCPacksEverything(t *testing.T) {
	testbed.NeedPrograms(t, "git")
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open(testbed.Example(t), nil)
		s.Host("git init -q")
		s.Works("for n in 1 2; do echo $n > f; git add f; git commit -qm $n; git gc -q --prune=now; done")
		contains(t, s.Host("git fsck --strict; git count-objects -v"), "count: 0\n", "in-pack: 6\n", "packs: 1\n", "\ngarbage: 0\n")
	})
}
