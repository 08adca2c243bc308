package tests

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

type lesson struct {
	name         string
	programs     []string
	files        files
	prepare, run string
	// says lists text that the learned policy must contain. refused lists scripts that the policy must refuse.
	says, refused []string
	// held lists files that must not change on the host.
	held []string
}

var lessons = []lesson{{
	name:  "reads, edits and appends",
	files: files{"a": "1", "b": "2", "log": "", "both": "x\n", "cut": "abc", "dir/c": "3", "dir/d": "4"},
	run: `cat a dir/c; echo x > b; echo x >> log; echo new > dir/new; echo x >> made; cat <> both; chmod 700 dir; touch .
		python3 -c 'open("cut", "a").truncate(1)'`,
	programs: []string{"python3"},
	refused:  []string{"cat b", "echo x > a", "echo x > log", "cat log", "cat dir/d", "echo x > dir/d", "rm b", "touch other", "mkdir dir/sub", "mv a z"},
}, {
	name:    "temporary names",
	files:   files{"src/a": "a\n", "src/b": "b\n", "src/sediments": "s\n", "out": "", "keep": "k"},
	run:     `sed -i s/a/x/ src/a; t=$(mktemp -p .); echo x > $t; mv $t out; d=$(mktemp -d -p src); echo x > $d/f; rm -r $d; echo x > n.$$; rm n.$$`,
	says:    []string{`"sandbox/src/sed??????"   # a name that varies`},
	refused: []string{"sed -i s/b/x/ src/b", "echo x > src/b", "rm src/a", "rm src/sediments", "cat src/sediments", "echo x > keep", "touch src/new"},
}, {
	name:    "a temporary name that is all random",
	files:   files{"main.c": "m", "README": "r", "folder/f": "", "longer-name": "l"},
	run:     `ls; cat README; t=$(mktemp XXXXXX); rm $t`,
	refused: []string{"cat main.c", "rm main.c", "rm README", "cat folder/f", "echo x > longer-name"},
}, {
	name: "renames and links",
	files: files{"a": "a", "b": "b", "c": "c", "d": "d", "e": "e", "sym": "-> a", "old/sub/f": "f", "old/l": "-> sub", "to/": "", "x": "x", "y": "y",
		"other": "o"},
	run: `mv a to/a; cat to/a; mv b c; ln d to/d; cat to/d; ln -f d e; ln -s d s; ln -sf c s; mv sym to/sym; mkfifo p; mv old new; cat new/sub/f
		exec 3> open; mv open moved; echo x >&3
		python3 -c 'import ctypes; assert ctypes.CDLL(None).renameat2(-100, b"x", -100, b"y", 2) == 0'; cat x`,
	programs: []string{"python3"},
	refused:  []string{"cat b", "mv other to/other", "mv other c", "rm a", "ln other to/d", "echo x > old/sub/f", "ln -s a t"},
}, {
	name: "folders and listings",
	files: files{"all/1": "", "all/2": "", "all/sub/3": "", "all/sub/4": "", "all/id_rsa": "",
		"most/1": "", "most/2": "", "most/3": "", "most/4": "", "most/5": "",
		"seen/f": "", "seen/deep/g": "", "tree/a/f": "", "tree/1": "", "tree/2": "", "tree/3": "", "tree/4": "", "junk/a/b": "", "full/f": "", "empty/": ""},
	run: `cat all/? all/sub/*; cat most/1 most/2 most/3 most/4; ls seen empty; find tree | sort; cat tree/1 tree/2 tree/3 tree/4
		mkdir -p build/x/y; echo x > build/x/y/f; rm -r junk; rmdir full 2>/dev/null || true`,
	says:    []string{`"sandbox/all/**"   # done to everything`, `"sandbox/build/**"   # a folder that the run made`},
	refused: []string{"cat most/5", "cat all/id_rsa", "cat seen/f", "cat tree/a/f", "rm full/f", "echo x > all/1", "mkdir other"},
}, {
	name: "odd names",
	files: files{"a*b": "1", "aXb": "", "[x]": "2", "x": "", "{p,q}": "3", "p": "", "new\nline\x1b[2J": "4", "new-line\x1b[2J": "", "caf\xe9": "5", "cafe": "",
		"!n": "6", "~": "7", "sandbox/s": "8", "s": "", "end ": "9", `back\`: "0", `"q": #`: "a", "d\n/f,": "b", "w]/f": "", "\u202eé": "c", "\n": "d", "z": ""},
	run: `cat 'a*b' '[x]' '{p,q}' new[!-]line*; cat "$(printf 'caf\351')" '!n' '~' sandbox/s 'end ' 'back\' '"q": #' *é
		sed -i s/b/c/ d?/f,; ls .; chmod 700 'w]' d?; touch 'k, 123'; rm 'k, 123'; cat '
'`,
	refused: []string{"cat aXb", "cat x", "cat p", "cat cafe", "cat new-*", "cat s", "cat z", "echo x > 'w]/f'"},
}, {
	name:     "git commit",
	programs: []string{"git"},
	files:    files{"a": "a\n", "src/b": "b\n", "untracked": "u"},
	prepare:  "git init -q; touch -d yesterday a src/b; git add a src; git commit -qm first",
	run:      `echo more >> a; git add a; git commit -qm "$(mktemp -u)"; git status --short`,
	says:     []string{`"sandbox/.git/**"`},
	refused:  []string{"cat untracked", "echo x > src/b"},
	held:     []string{".git/hooks/pre-commit", ".git/config"},
}, {
	name:     "git that only looks",
	programs: []string{"git"},
	files:    files{"a": "a\n", "untracked": "u"},
	prepare:  "git init -q; touch -d yesterday a; git add a; git commit -qm first",
	run:      `git status --short; git log --format=%s`,
	refused:  []string{"cat untracked", "git branch topic", "echo x > .git/HEAD"},
}, {
	name:     "a repository further down, and a new one",
	programs: []string{"git"},
	files:    files{"sub/a": "a\n"},
	prepare:  "cd sub; git init -q; git add a; git commit -qm first",
	run:      `(cd sub; mktemp -u >> a; git commit -qam second); git init -q`,
	held:     []string{"sub/.git/hooks/pre-commit", "sub/.git/config"},
}, {
	name:     "a compiler",
	programs: []string{"gcc", "ar", "make"},
	files:    files{"m.c": "int main(void) { return 0; }\n", "unused.c": "", "Makefile": "m: m.c\n\tgcc -c m.c\n\tar rcs m.a m.o\n\tgcc -o m m.c\n"},
	run:      `TMPDIR=$PWD make -s; ./m`,
	refused:  []string{"cat unused.c", "echo x > m.c", "rm Makefile"},
}}

func TestALearnedPolicyReplaysItsRunAndNoMore(t *testing.T) {
	for _, l := range lessons {
		t.Run(l.name, func(t *testing.T) {
			testbed.NeedPrograms(t, l.programs...)
			taught := testbed.Self().NewSandbox(t, "", l.files)
			taught.Host(l.prepare)
			replayed := testbed.Self().NewSandbox(t, "", nil)
			probed := testbed.Self().NewSandbox(t, "", nil)
			taught.Host("cp -a . " + replayed.Root + "; cp -a . " + probed.Root)

			taught.Flags = []string{"--audit-only"}
			first := taught.Sh("set -e; " + l.run)
			learned := taught.Do("policy", "learn")
			if first.Status != 0 || learned.Status != 0 || learned.Stderr != "" {
				t.Fatalf("the run: %+v\nlearning: %+v", first, learned)
			}
			t.Log(learned.Stdout)
			contains(t, learned.Stdout, l.says...)
			file := filepath.Join(taught.Home, "learned.yaml")
			must(t, os.WriteFile(file, []byte(learned.Stdout), 0o644))

			replayed.Flags = []string{"--policy", file}
			probed.Flags = []string{"--policy", file}
			equal(t, "the replay's output", replayed.Works(l.run), first.Stdout)
			equal(t, "the replay's refusals", replayed.Do("log", "--denied").Stdout, "")
			probed.Mount()
			for _, script := range l.refused {
				if r := probed.Sh(script); r.Status == 0 || !strings.Contains(r.Stderr, "policy denied") {
					t.Errorf("%s was not refused: %+v", script, r)
				}
			}
			for _, name := range l.held {
				probed.Sh("echo planted >> " + name)
				omits(t, probed.Host("cat "+name+" 2>&1 || true"), "planted")
			}
		})
	}
}
