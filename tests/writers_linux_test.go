package tests

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// writer is one real tool's way of saving a file. It saves into the directory w, and keeps
// any other files that it needs outside w.
type writer struct {
	name  string
	needs []string
	// file is the name, in w, of the file to save. Scripts have its path in $f.
	file string
	// old is the file's content at the start, and saved what it should become.
	old, saved string
	// prepare runs on the host before the session, and save runs inside.
	prepare, save string
	// show prints the content on the host, for a file that cat cannot show.
	show string
}

// textWriter returns a writer that changes the file f from "old" to "new".
func textWriter(name, prepare, save string, needs ...string) writer {
	return writer{name: name, needs: needs, file: "f", old: "old\n", saved: "new\n", prepare: prepare, save: save}
}

const (
	withNewText = `echo new > new`
	withADiff   = `printf '%s\n' "--- a/$f" "+++ b/$f" '@@ -1 +1 @@' -old +new > diff`
	// withTwoCommits leaves "old" checked out, and "new" on the branch next.
	withTwoCommits = `git init -qb main; git add w; git commit -qm old
		git checkout -qb next; echo new > $f; git commit -qam new; git checkout -q main`
	// newBlob is where git keeps the text "new".
	newBlob = "3e757656cf36eca53338e520d134963a44f793f8"
)

// typeInNano fails if nano shows an error, as nano's own status is 0 either way.
const typeInNano = `python3 - $f <<'END'
import os, pty, subprocess, sys
ours, theirs = pty.openpty()
nano = subprocess.Popen(["nano", "--ignorercfiles", sys.argv[1]], stdin=theirs, stdout=theirs,
                        env=dict(os.environ, TERM="vt100", LINES="24", COLUMNS="80"))
os.close(theirs)
def until(*texts):
    screen = b""
    while not any(text in screen for text in texts):
        screen += os.read(ours, 4096)
    return screen
until(b"old")
os.write(ours, b"\x0bnew\x13")  # cut the line, type, save
failed = b"Error writing" in until(b"Wrote", b"Error writing")
os.write(ours, b"\x18n" if failed else b"\x18")
sys.exit(nano.wait() or failed)
END`

// saveAsClaudeCode removes its temporary if the rename fails.
const saveAsClaudeCode = `node -e '
const fs = require("fs"), f = process.argv[1]
const temporary = f + ".tmp." + process.pid + "." + require("crypto").randomBytes(6).toString("hex")
fs.writeFileSync(temporary, "new\n", {flag: "wx", flush: true})
try { fs.chmodSync(temporary, 0o644); fs.renameSync(temporary, f) } catch (e) { fs.unlinkSync(temporary); throw e }' $f`

const saveWithOSReplace = `python3 - $f <<'END'
import os, sys, tempfile
fd, temporary = tempfile.mkstemp(dir=os.path.dirname(sys.argv[1]))
with os.fdopen(fd, "w") as file:
    file.write("new\n")
try:
    os.replace(temporary, sys.argv[1])
except OSError:
    os.unlink(temporary)
    raise
END`

// quietNpm keeps npm off the network and out of the home directory.
const quietNpm = `npm --cache "${TMPDIR:-/tmp}/npm" --offline --no-audit --no-fund --no-update-notifier`

var writers = []writer{
	// Open with O_TRUNC, or to append.
	textWriter("redirect", "", `echo new > $f`),
	{name: "append", file: "f", old: "old\n", saved: "old\nnew\n", save: `echo new >> $f`},
	textWriter("tee", "", `echo new | tee $f`),
	textWriter("cp", withNewText, `cp new $f`),
	textWriter("nano", "", typeInNano, "nano", "python3"),
	{
		name: "npm", needs: []string{"npm"}, file: "package.json",
		old: "{\n  \"name\": \"old\"\n}\n", saved: "{\n  \"name\": \"new\"\n}\n", save: `cd w; ` + quietNpm + ` pkg set name=new`,
	},
	textWriter("python", "", `python3 -c 'import pathlib, sys; pathlib.Path(sys.argv[1]).write_text("new\n")' $f`, "python3"),
	textWriter("node", "", `node -e 'require("fs").writeFileSync(process.argv[1], "new\n")' $f`, "node"),

	// In place.
	{name: "gofmt", needs: []string{"gofmt"}, file: "f.go", old: "package   p\n", saved: "package p\n", save: `gofmt -w $f`},
	{name: "truncate", file: "f", old: "old\n", saved: "o", save: `truncate -s 1 $f`},
	{
		name: "sqlite", needs: []string{"sqlite3"}, file: "f.db", saved: "new\n",
		prepare: `sqlite3 $f "create table t(v); insert into t values('old')"`,
		save:    `sqlite3 $f "update t set v = 'new'"`, show: `sqlite3 $f 'select v from t'`,
	},

	// A sibling temporary, renamed over.
	textWriter("sed", "", `sed -i s/old/new/ $f`),
	textWriter("perl", "", `perl -i -pe s/old/new/ $f`, "perl"),
	textWriter("patch", withADiff, `patch -p1 < diff`, "patch"),
	textWriter("rsync", withNewText, `rsync -aI new $f`, "rsync"),
	textWriter("os.replace", "", saveWithOSReplace, "python3"),
	{name: "git-lock", needs: []string{"git"}, file: "f", old: "[a]\n\tb = old\n", saved: "[a]\n\tb = new\n", save: `git config -f $f a.b new`},
	textWriter("claude-code", "", saveAsClaudeCode, "node"),

	// Unlink, then create.
	textWriter("git-checkout", withTwoCommits, `git checkout -q next`, "git"),
	textWriter("git-apply", withADiff, `git apply diff`, "git"),
	textWriter("git-stash", withTwoCommits+`; git checkout -q next; echo old > $f`, `git stash -q`, "git"),
	textWriter("tar", `mkdir -p x/w; echo new > x/$f; tar cf new.tar -C x $f`, `tar xf new.tar`),
	textWriter("install", withNewText, `install -m 644 new $f`),
	textWriter("mv-across", "", `new=$(mktemp); echo new > $new; mv $new $f`),

	// Rename away, then create. Unless told, vim makes no backup beneath /tmp, and no swap file in a script.
	textWriter("vim", "", `vim -Nes -u NONE -i NONE -c 'set backupskip= updatecount=200' -c s/old/new/ -c wq $f`, "vim"),

	// Hard links. Git links a temporary to an object's name, which is always a new one.
	{
		name: "git-object", needs: []string{"git"}, file: newBlob[:2] + "/" + newBlob[2:], saved: "new\n",
		prepare: `git init -q; rm $f`, save: `echo new | GIT_OBJECT_DIRECTORY=w git hash-object -w --stdin`,
		show: `if [ -e $f ]; then GIT_OBJECT_DIRECTORY=w git cat-file blob ` + newBlob + `; fi`,
	},
	// These are cargo's steps for putting a build's output in its place.
	textWriter("cargo-style", withNewText, `rm -f $f && { ln new $f || cp new $f; }`),
}

// outcome is how a save ends.
type outcome int

const (
	// saves means the new content, exit status 0 and no leftover file.
	saves outcome = iota
	// refused means the old content, a reason on standard error, a failing status and no leftover file.
	refused
	// unheeded is like refused, but the tool exits 0.
	unheeded
	// littered is like refused, but the tool leaves a file of its own behind.
	littered
	// held means the old content on the host and the new inside, a notice on standard error, and exit status 0.
	held
)

// sandbox prepares a root for the writer. In policy, FILE stands for its file.
func (w writer) sandbox(t *testing.T, u testbed.User, policy string) *testbed.Sandbox {
	t.Helper()
	testbed.NeedPrograms(t, w.needs...)
	s := u.NewSandbox(t, strings.ReplaceAll(policy, "FILE", "w/"+w.file), files{"w/" + w.file: w.old})
	s.Env = append(s.Env, "f=w/"+w.file)
	s.Host(w.prepare)
	return s
}

func (w writer) content(s *testbed.Sandbox) string {
	if w.show != "" {
		return s.Host(w.show)
	}
	return s.Host(`cat $f`)
}

// litter lists the files that the writer has left in w, apart from the one that it saves.
func (w writer) litter(t *testing.T, s *testbed.Sandbox) []string {
	names := slices.Sorted(maps.Keys(testbed.TakeSnapshot(t, s.Root+"/w")))
	return slices.DeleteFunc(names, func(name string) bool { return name == "." || strings.HasPrefix(w.file+"/", name+"/") })
}

// check runs the writer's save and compares the outcome with want. A refusal must contain reason.
func (w writer) check(t *testing.T, s *testbed.Sandbox, want outcome, reason string) {
	t.Helper()
	content := w.saved
	if want != saves {
		content = w.content(s)
	}
	r := s.Sh(w.save)
	litter := w.litter(t, s)
	equal(t, "status 0", r.Status == 0, want == saves || want == unheeded || want == held)
	equal(t, "content", w.content(s), content)
	equal(t, "litter", len(litter) > 0, want == littered)
	if want == held {
		contains(t, r.Stderr, "is held", reason)
		equal(t, "content inside", s.Works("cat $f"), w.saved)
	} else if want != saves {
		contains(t, r.Stderr, "sandboxfs: policy denied ", reason)
	}
	if t.Failed() {
		t.Logf("status %d, litter %q\n%s%s", r.Status, litter, r.Stdout, r.Stderr)
	}
}

// writerPlaces are the columns of writerOutcomes.
var writerPlaces = [...]struct{ name, policy, reason string }{
	{"open", `default: allow`, ""},
	{"read-only", `rules: [{path: w/**, deny: [mutate-content, mutate-structure]}]`, "rule 'w/**' denies mutate-"},
	{"content-only", `rules: [{path: w/**, allow: [read, search, mutate-content]}]`, "allows only mutate-content, read, search"},
	{"undeletable", `rules: [{path: FILE, deny: [delete, move]}]`, "denies delete"},
	{"append-only", `rules: [{path: FILE, allow: [read, search, append]}]`, "allows only append, read, search"},
}

var writerOutcomes = map[string][len(writerPlaces)]outcome{
	// open, read-only, content-only, undeletable, append-only
	"redirect":     {saves, refused, saves, saves, refused},
	"append":       {saves, refused, saves, saves, saves},
	"tee":          {saves, refused, saves, saves, refused},
	"cp":           {saves, refused, saves, saves, refused},
	"nano":         {saves, refused, saves, saves, refused},
	"npm":          {saves, refused, saves, saves, refused},
	"python":       {saves, refused, saves, saves, refused},
	"node":         {saves, refused, saves, saves, refused},
	"gofmt":        {saves, refused, saves, saves, refused},
	"truncate":     {saves, refused, saves, saves, refused},
	"sqlite":       {saves, refused, saves, saves, refused},
	"sed":          {saves, refused, saves, saves, refused},
	"perl":         {saves, unheeded, saves, saves, refused},
	"patch":        {saves, refused, saves, saves, refused},
	"rsync":        {saves, refused, saves, saves, refused},
	"os.replace":   {saves, refused, saves, saves, refused},
	"git-lock":     {saves, refused, saves, saves, refused},
	"claude-code":  {saves, refused, saves, saves, refused},
	"git-checkout": {saves, held, saves, saves, held},
	"git-apply":    {saves, unheeded, saves, saves, unheeded}, // its change is dropped when it ends
	"git-stash":    {saves, held, saves, saves, held},
	"tar":          {saves, refused, refused, refused, refused},
	"install":      {saves, refused, refused, refused, refused},
	"mv-across":    {saves, refused, refused, refused, refused},
	"vim":          {saves, refused, saves, saves, littered}, // it keeps its backup when a write fails
	"git-object":   {saves, refused, saves, saves, refused},
	"cargo-style":  {saves, refused, refused, refused, refused},
}

// keepTemporariesAtHome points $TMPDIR at the sandbox's home under sandboxfs mount, which has no private /tmp.
func keepTemporariesAtHome(s *testbed.Sandbox) {
	if s.Mounted != nil {
		s.Env = append(s.Env, "TMPDIR="+s.Home)
	}
}

func TestSlowEveryWriterSavesOrIsRefusedWithTheFileIntact(t *testing.T) {
	for _, w := range writers {
		outcomes, stated := writerOutcomes[w.name]
		if !stated {
			t.Errorf("no outcomes are stated for %s", w.name)
			continue
		}
		for i, place := range writerPlaces {
			t.Run(w.name+"/"+place.name+"/run", func(t *testing.T) {
				t.Parallel()
				w.check(t, w.sandbox(t, testbed.Ordinary(), place.policy), outcomes[i], place.reason)
			})
			t.Run(w.name+"/"+place.name+"/mount", func(t *testing.T) {
				t.Parallel()
				s := w.sandbox(t, testbed.Self(), place.policy)
				s.Mount()
				keepTemporariesAtHome(s)
				w.check(t, s, outcomes[i], place.reason)
			})
		}
	}
}
