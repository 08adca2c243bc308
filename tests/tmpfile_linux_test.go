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

func TestALinkOfAnUnnamedFileIsJudgedAsACreation(t *testing.T) {
	const policy = "extends: default\nguards: {secret_leak: {}}\nrules: [{path: 'closed/**', deny: change}]"
	s := testbed.Ordinary().NewSandbox(t, policy, files{"closed/": "", ".vscode/": ""})
	s.Refuses(withUnnamed(`link("closed/new")`), "closed/**")
	s.Lacks("closed/new")
	s.Refuses(withUnnamed(`os.write(fd, b"`+testbed.Token()+`\n"); link("leak")`), "leak")
	s.Lacks("leak")
	contains(t, s.Sh(withUnnamed(`os.write(fd, b"{}"); link(".vscode/tasks.json")`)).Stderr, "is held")
	s.Lacks(".vscode/tasks.json")
	equal(t, "the held copy", s.Works("cat .vscode/tasks.json"), "{}")
	contains(t, s.Sh("cd closed; "+withUnnamed("")).Stderr, "Operation not supported")
}
