package tests

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

const secretivePolicy = `extends: default
rules:
  - {path: data, deny: read}
  - {path: private, deny: [read, search]}
  - {path: vault-of-kings, hide: true}
  - {path: "vault-of-kings/*.txt", deny: delete}
  - {path: [vault-of-kings/v.txt, "*.log"], except: vault-of-kings/old.log, deny: move}
  - {path: archive, deny: [mutate-content, mutate-structure], reason: kept for the auditors}
`

var secretiveTree = files{
	"src/a.txt": "needle one\nhay\nNeedle two\n", "src/b.bin": "needle\x00", "data/d.txt": "needle SECRET\n", "private/p.txt": "needle SECRET\n",
	"vault-of-kings/v.txt": "needle SECRET\n", "archive/old.txt": "", "link": "-> private",
	".env": "KEY=needle-SECRET\n", "id_rsa": "needle SECRET\n",
}

func TestTheOwnFolderExplainsTheRulesWithNothingButCat(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open(secretivePolicy, secretiveTree)
		readme := s.Works("cat .sandboxfs/README")
		contains(t, readme, "- data: denies read\n", "- archive: denies mutate-content, mutate-structure (kept for the auditors)\n",
			"- **/*.log: denies move\n", "**/.env", "anything else: allow")
		omits(t, readme, "kings")
		why := s.Sh("cat .sandboxfs/why; rm archive/old.txt 2>/dev/null; cat vault-of-kings/v.txt 2>/dev/null; cp .sandboxfs/why copy; cat copy").Stdout
		equal(t, "why", why, "Nothing has been refused in this session.\nsandboxfs: policy denied delete on 'archive/old.txt': kept for the auditors"+
			" — alternative: read is still allowed — copy it out and work on the copy\n")
		equal(t, "listings", s.Works("find . -name '.sandboxfs*'; tar c . 2>/dev/null | tar t | grep -c sandboxfs || true; ls .sandboxfs"),
			"0\nREADME\nbin\nquery\nwhy\n")
		contains(t, s.Works("cd src; ../.sandboxfs/bin/sandboxfs inspect --json ../archive/new"),
			`"path":"archive/new","exists":false,"groups":{"mutate-content":"deny"`)
	})
}

func TestTheOwnFolderSaysWhenOnlyWritingIsLimited(t *testing.T) {
	s, _ := mounted(t, "guards: {path_allowlist: {write: out}}", nil)
	contains(t, s.Works("cat .sandboxfs/README"), "out: nothing else can be changed", "- anything else: allow reading, deny writing\n")
}

func TestTheOwnFolderCannotBeChangedAndShadowsARealOne(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open("", files{".sandboxfs/README": "planted", ".sandboxfs/other": "planted", "f": "", "d/": ""})
		before := testbed.TakeSnapshot(t, s.Root)
		for _, script := range []string{
			"echo x > .sandboxfs/README", "echo x >> .sandboxfs/bin/sandboxfs", "touch .sandboxfs/new", "mkdir .sandboxfs/d", "rm -f .sandboxfs/why",
			"rmdir .sandboxfs", "mv .sandboxfs x", "mv -T d .sandboxfs", "mv -f f .sandboxfs/why", "chmod 777 .sandboxfs", "ln .sandboxfs/why x", "cat .sandboxfs/other",
			"sandboxfs grep planted .sandboxfs", "sandboxfs grep planted .sandboxfs/other",
		} {
			if r := s.Sh(script); r.Status == 0 {
				t.Errorf("%s succeeded", script)
			}
		}
		omits(t, s.Works("cat .sandboxfs/README; ls -A"), "planted", "\n.sandboxfs\n")
		equal(t, "changes", before.Diff(testbed.TakeSnapshot(t, s.Root)), "")
	})
}

func TestAPlantedQueryFileIsNotTakenForASession(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "", files{".sandboxfs/query": `{"error":"planted"}`, "f": ""})
	equal(t, "status", s.Do("inspect", "f").Status, 0)
	s.Holds(".sandboxfs/query", `{"error":"planted"}`)
}

func TestGrepAndGlobShowOnlyWhatMayBeSearched(t *testing.T) {
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open(secretivePolicy, secretiveTree)
		const program = "sandboxfs "
		equal(t, "counts", s.Works(program+"grep needle"), "data/d.txt:1\nsrc/a.txt:1\n")
		equal(t, "from a folder", s.Works("cd src; "+program+"grep -i needle . ../data"), "../data/d.txt:1\na.txt:2\n")
		equal(t, "glob", s.Works(program+"glob '*.txt'"), "archive/old.txt\ndata/d.txt\nsrc/a.txt\n")
		r := s.Sh(program + "grep --content needle")
		equal(t, "content", r, testbed.Result{Status: 1, Stdout: "data/d.txt:1\nsrc/a.txt:1:needle one\n",
			Stderr: "sandboxfs: policy denied read on 'data/d.txt': rule 'data' denies read — " +
				"alternative: without --content, grep still gives its count of matches\n"})
		recorded(t, s.Log(), map[string]any{"verdict": "deny", "op": "search", "path": "data/d.txt"})
		for _, path := range []string{"private", "link/p.txt", "id_rsa"} {
			equal(t, path, s.Refuses(program+"grep needle "+path, "grep on").Stdout, "")
		}
		equal(t, "a value that has a stand-in", s.Sh(program+"grep needle .env"), testbed.Result{Status: 1})
		hidden := s.Sh(program + "grep needle vault-of-kings")
		absent := s.Sh(program + "grep needle vault-of-kinds")
		equal(t, "a hidden folder", strings.Replace(hidden.Stderr, "kings", "kinds", 1), absent.Stderr)
		omits(t, s.Works(program+"inspect . --json; "+program+"inspect --tree; "+program+"inspect --json vault-of-kings/v.txt | cut -d, -f2-"), "kings",
			"hid", `"exists":true,"type":"file"`)
	})
}

func TestAQueryHonoursModeBitsThatTheServerCouldPass(t *testing.T) {
	testbed.NeedRoot(t)
	s := testbed.Self().NewSandbox(t, "", files{"open": "needle", "closed": "needle", "shut/f": "needle"})
	s.Host("chmod 0 closed shut")
	equal(t, "grep", s.Works("sandboxfs grep needle; sandboxfs glob '**/f' || true"), "open:1\n")
	contains(t, s.Sh("sandboxfs inspect shut/f").Stderr, "permission denied")
}

func TestACappedResultSaysSo(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "", nil)
	s.Host("seq 10001 | split -l1 -a5")
	r := s.Sh("sandboxfs grep . | wc -l")
	equal(t, "files", r.Stdout, "10000\n")
	contains(t, r.Stderr, "the result is incomplete")
}

func TestABadQueryGetsAnErrorAndHarmsNothing(t *testing.T) {
	s, m := mounted(t, "", files{"f": "x"})
	ask := func(request string) (reply struct{ Error string }) {
		f, err := os.OpenFile(m.Path(".sandboxfs/query"), os.O_RDWR, 0)
		must(t, err)
		_, _ = f.WriteString(request)
		text, err := io.ReadAll(f)
		must(t, err)
		must(t, json.Unmarshal(text, &reply))
		must(t, f.Close())
		return reply
	}
	for request, says := range map[string]string{
		"": "one JSON object", "not json": "one JSON object", `{"op":"why"} {}`: "more after it", `{"op":"why","patsh":[]}`: "unknown field",
		`{"op":"undo"}`: "unknown op", strings.Repeat("[", 60_000): "one JSON object", strings.Repeat(" ", 1<<20): "larger than 64 KiB",
		`{"op":"grep","pattern":"("}`: "missing closing", `{"op":"grep","pattern":"` + strings.Repeat(".{999}", 100) + `"}`: "too complex",
		`{}`: "no op", `{"op":"inspect","paths":"f"}`: "paths has the wrong type", `{"op":"inspect","paths":["/f"]}`: "'/f' is absolute",
		`{"op":"why","paths":["a","b"]}`: "takes one path", `{"op":"glob","pattern":"*","paths":["a","b"]}`: "takes one path",
		`{"op":"glob","pattern":"/etc/*"}`: "absolute", `{"op":"inspect","paths":["a\u0000b"]}`: "cannot reach",
		`{"op":"grep","pattern":"root","paths":["../../../../../../etc/passwd"]}`:     "outside the root",
		`{"op":"grep","pattern":"root","root":"/","paths":["../etc/passwd"]}`:         "does not exist",
		fmt.Sprintf(`{"op":"inspect","paths":[%s"f"]}`, strings.Repeat(`"f",`, 1000)): "ask in parts",
	} {
		contains(t, ask(request).Error, says)
	}
	var held []*os.File
	for err := error(nil); err == nil; {
		var f *os.File
		f, err = os.Open(m.Path(".sandboxfs/query"))
		if err == nil {
			held = append(held, f)
		} else {
			fails(t, "past the limit of open queries", err, unix.EBUSY)
		}
	}
	equal(t, "meanwhile", s.Works("cat f"), "x")
	for _, f := range held {
		must(t, f.Close())
	}
	contains(t, s.Works(`exec 3<>.sandboxfs/query; echo '{"op":"grep","pattern":"x"}' >&3; cat <&3`), `{"matches":[{"path":"f","count":1}]}`)
}

func TestAHostileNameComesThroughEveryOutputAsText(t *testing.T) {
	const name, shown = "bad\n\x1b[2J\xffname", `bad\n\x1b[2J\xffname`
	s, _ := mounted(t, `rules: [{path: "ro/**", deny: mutate-structure}]`, files{"ro/" + name: "needle \x1b[2J\n"})
	for _, script := range []string{
		"perl -e 'unlink <ro/*>; opendir D, q(ro); unlink qq(ro/$_) for readdir D' 2>&1", "cat .sandboxfs/why", "sandboxfs why", "sandboxfs why --json",
		"sandboxfs inspect ro/*", "sandboxfs inspect --json ro/*", "sandboxfs inspect --tree ro", "sandboxfs inspect --tree --json ro",
		"sandboxfs grep needle", "sandboxfs grep --content needle", "sandboxfs grep --content --json needle", "sandboxfs glob 'ro/*'",
		"sandboxfs glob --json 'ro/*'", `sandboxfs grep x "$(printf %s ro/*)/x" 2>&1`, "sandboxfs log", "sandboxfs log --json",
	} {
		output := s.Sh(script).Stdout
		if !strings.Contains(strings.ReplaceAll(output, `\\`, `\`), shown) || strings.Contains(output, "\x1b") || strings.Contains(output, "bad\n") {
			t.Errorf("%s printed %q", script, output)
		}
	}
}
