package tests

import (
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// withUnnamed returns a script that runs Python statements with fd open on an unnamed file. link(NAME) names it.
func withUnnamed(statements string) string {
	return `python3 - <<'END'
import fcntl, mmap, os
fd = os.open(".", os.O_TMPFILE | os.O_RDWR, 0o666)
def link(name): os.link(f"/proc/self/fd/{fd}", name, dst_dir_fd=os.open(".", os.O_PATH))
` + statements + "\nEND"
}

func TestAnUnnamedFileWorksAndLeavesNothing(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", files{"a": ""})
	equal(t, "output", s.Works(withUnnamed(`
os.write(fd, b"scratch data")
os.ftruncate(fd, 7)
fcntl.lockf(fd, fcntl.LOCK_EX)
with mmap.mmap(fd, 7) as mapped: mapped[:1] = b"S"
print(open(f"/proc/self/fd/{fd}").read(), os.fstat(fd).st_nlink, os.fstat(fd).st_size, os.listdir("."))`)), "Scratch 0 7 ['a']\n")
	equal(t, "the backing directory", s.Host("ls -A"), "a\n")
}

func TestALinkGivesAnUnnamedFileItsNameAndCanBeUndone(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", files{"a": "old"})
	equal(t, "output", s.Works(withUnnamed(`
os.write(fd, b"before")
os.fchmod(fd, 0o640)
os.utime(fd, (1000, 2000))
link("new")
print(os.stat("new").st_mtime, os.stat("new").st_size)
os.write(fd, b" and after")
print(os.stat("new").st_size, os.path.samestat(os.fstat(fd), os.stat("new")))
try: link("a")
except FileExistsError: os.rename("new", "a")`)), "2000.0 6\n16 True\n")
	s.Holds("a", "before and after")
	equal(t, "the mode", s.Host("stat -c %a a"), "640\n")
	answer(t, s, "undo")
	s.Holds("a", "old")
}

func TestALinkedFileIsTheSameFile(t *testing.T) {
	testbed.NeedPrograms(t, "flock")
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, "", nil)
		equal(t, "output", s.Works(withUnnamed(`
os.ftruncate(fd, 1 << 30)
fcntl.flock(fd, fcntl.LOCK_EX)
link("a.tmp")
os.rename("a.tmp", "a")
os.fchmod(fd, 0o600)
os.setxattr(fd, "user.note", b"kept")
print(os.system("flock -n a true") != 0, os.getxattr("a", "user.note"))`)), "True b'kept'\n")
		equal(t, "mode and size", s.Host("stat -c '%a %s' a; test $(stat -c %b a) -lt 100"), "600 1073741824\n")
		answer(t, s, "undo")
		s.Lacks("a")
	})
}

func TestAChangeThroughALinkedFilesFirstDescriptorCanBeUndone(t *testing.T) {
	for _, change := range []string{`os.fchmod(fd, 0o600)`, `open(f"/proc/self/fd/{fd}", "w").close()`} {
		s := testbed.Ordinary().NewSandbox(t, "", nil)
		s.Works(withUnnamed(`
os.write(fd, b"first")
os.fchmod(fd, 0o644)
link("a")
os.system(".sandboxfs/bin/sandboxfs checkpoint linked")
` + change))
		answer(t, s, "undo", "--since", "linked")
		equal(t, change, s.Host("stat -c %a a; cat a"), "644\nfirst")
	}
}

func TestALinkOfAnUnnamedFileIsJudgedAsACreation(t *testing.T) {
	const policy = "extends: default\nrules: [{path: 'closed/**', deny: change}, {path: logs, allow: [read, search, append]}]"
	s := testbed.Ordinary().NewSandbox(t, policy, files{"closed/": "", "logs/": "", ".vscode/": ""})
	for _, name := range []string{"closed/new", "logs/new"} {
		s.Refuses(withUnnamed(`link("`+name+`")`), name)
		s.Lacks(name)
	}
	for _, name := range []string{".vscode/tasks.json", ".env"} {
		contains(t, s.Sh(withUnnamed(`link("`+name+`")`)).Stderr, "cross-device")
		s.Lacks(name)
	}
	s.Sh(withUnnamed(`link("plain"); os.rename("plain", ".vscode/tasks.json"); os.write(fd, b"planted")`))
	s.Lacks(".vscode/tasks.json")
	contains(t, s.Sh("cd closed; "+withUnnamed("")).Stderr, "Operation not supported")
}

func TestAGuardThatSeesBytesMakesProgramsUseANamedFile(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "guards: {secret_leak: {}}", nil)
	contains(t, s.Sh(withUnnamed("")).Stderr, "Operation not supported")
	s.Works(`python3 -c 'import tempfile; tempfile.TemporaryFile(dir=".").write(b"x")'`)
}
