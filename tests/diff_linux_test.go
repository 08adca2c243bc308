package tests

import (
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func TestDiffReadsLikeGits(t *testing.T) {
	testbed.NeedPrograms(t, "git")
	s := testbed.Self().NewSandbox(t, "", files{
		"edited": "1\n2\n3\n4\n5\n6\n7\n8\n9\n", "gone": "g\n", "old name": "same\n", "script": "s\n", "image": "\x00a", "private": "p", "link": "-> a",
	})
	// The dates fix the commit's name, which could otherwise share a folder with one of the new objects.
	s.Host("git init -q; git add -A; GIT_AUTHOR_DATE=2020-01-01T00:00Z GIT_COMMITTER_DATE=2020-01-01T00:00Z git commit -qm first")
	s.Works(`sed -i s/5/five/ edited; rm gone; mv 'old name' 'new name'; chmod +x script; printf '\0bc' > image; printf end > added
		ln -sfn b link; mkdir empty; chmod 600 private; git add -A`)
	r := s.Do("diff")
	const folded = "Folded .git/: 12 paths\n"
	const notes = folded + "Folder empty was added\nBinary files a/image and b/image differ\nMode of private changed from 0644 to 0600\n"
	equal(t, "diff", r.Stdout,
		notes+s.Host(`git diff --cached -- ':!image' | grep -v '^index \|^similarity' | `+
			`sed 's/^@@ -0,0 +1 /@@ -0,0 +1,1 /; s/^@@ -1 +1 /@@ -1,1 +1,1 /; s/^@@ -1 /@@ -1,1 /'`))
	contains(t, s.Do("diff", "--json").Stderr, "left out .git/: 12 paths; --git shows them")
	contains(t, s.Do("diff", "--git").Stdout, "Binary files a/.git/index")
	contains(t, s.Do("diff", ".git/index").Stdout, "Binary files a/.git/index")
	equal(t, "stat", s.Do("diff", "--stat").Stdout, folded+` added                | 1 +
 edited               | 2 +-
 empty                | added
 gone                 | 1 -
 image                | Bin 2 -> 3 bytes
 link                 | 2 +-
 old name => new name | renamed
 private              | mode 0644 -> 0600
 script               | mode 0644 -> 0755
 9 files changed, 3 insertions(+), 3 deletions(-)
`)
	equal(t, "json", s.Do("diff", "--json", "edited").Stdout, `{"path":"edited","status":"modified","old":{"type":"file","mode":"0644","size_bytes":18},`+
		`"new":{"type":"file","mode":"0644","size_bytes":21},"binary":false,"added_lines":1,"removed_lines":1}`+"\n")
}

func TestDiffNamesTheChangesThatAPatchCannotHold(t *testing.T) {
	testbed.NeedPrograms(t, "setfacl", "setfattr")
	s := testbed.Self().NewSandbox(t, "", files{"shared": "s", "noted": "n", "piped": "p\n", "hollowed": "h\n", "filled/": ""})
	s.Works("setfacl -m u:$(id -u):r shared; setfattr -n user.a -v b noted; rm -r piped hollowed filled; mkfifo piped; mkdir hollowed; echo f > filled")
	notes, patches, _ := strings.Cut(s.Do("diff").Stdout, "diff --git")
	equal(t, "the notes", notes, `Folder filled was deleted
Folder hollowed was added
Owner, ACL or attributes of noted changed
Special file piped was added
Owner, ACL or attributes of shared changed
`)
	contains(t, patches, "\n+f\n", "\n-h\n", "\n-p\n")
	contains(t, s.Do("diff", "--json", "noted").Stdout, `"attributes_changed":true`)
}

func TestGitAppliesADiffOfAwkwardNamesAndContent(t *testing.T) {
	testbed.NeedPrograms(t, "git")
	content := files{"crlf": "\ufeffa\r\nb\r\n", "latin": "caf\xe9\n", "markers": "-- a\n@@ b\n\\ c\ndiff --git a/x b/x\n", "emptied": "x", "empty": "",
		"long": ""}
	for _, name := range []string{"a b", "tab\t", "new\nline", `"quoted\`, "café", "\xff", "\x1b[2J", "-dash", "dir/ x "} {
		content[name], content[name+".moved"] = "old\n", name
	}
	s := testbed.Self().NewSandbox(t, "", content)
	s.Host("seq 100000 > long; cp -a . ../copy")
	s.Works(`for f in ./*.moved dir/*.moved; do echo new > "${f%.moved}"; mv "$f" "$f.here"; : > "$f.empty"; done
		sed -i s/b/c/ crlf markers; echo more >> latin; : > emptied; rm empty; sed -i '0~100s/$/!/' long`)
	s.Host("sandboxfs diff > ../patch; cd ../copy; git apply --whitespace=nowarn ../patch; diff -r . ../root")
	contains(t, s.Do("diff", "--stat", "long").Stdout, "1000 insertions(+), 1000 deletions(-)")
}

func TestDiffAndUndoLetNoEscapeOfTheAgentsReachATerminal(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "", nil)
	s.Works(`printf 'a\tb\033[2K\rhidden\n' > "$(printf 'x\033[1A')"`)
	for _, command := range []string{"diff", "diff --stat", "undo --dry-run"} {
		shown := printedOnTerminal(t, s.Command("sandboxfs", strings.Fields(command)...))
		contains(t, shown, "\x1b[0m")
		omits(t, shown, "\x1b[2K", "\x1b[1A", "\r")
	}
	contains(t, printedOnTerminal(t, s.Command("sandboxfs", "diff")), "\x1b[32m+a\tb\\x1b[2K\\rhidden\x1b[0m")
}
