package gitrepo

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

const fill = `
mkdir -p src/deep docs; long=src/$(printf '%0200d' 0)
touch .env "$(printf 'new\nline\033[2J')" src/a.go src/deep/b.go "$long" untracked-too
for i in $(seq 300); do echo $i > docs/$i; done
git add -A; git rm -q --cached untracked-too; git commit -qm first
`

func sh(t testing.TB, dir, script string) string {
	t.Helper()
	testbed.NeedPrograms(t, "git")
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=T", "GIT_AUTHOR_EMAIL=t@example.com", "GIT_COMMITTER_NAME=T", "GIT_COMMITTER_EMAIL=t@example.com",
	}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

func TestTrackedAgreesWithGit(t *testing.T) {
	for name, c := range map[string]struct{ init, then, root string }{
		"plain":           {},
		"extended flags":  {then: "git add -N untracked-too"},
		"version 4":       {then: "git update-index --index-version 4"},
		"sha256":          {init: "--object-format=sha256"},
		"a subfolder":     {root: "src"},
		"linked worktree": {then: "git worktree add -q linked; git -C linked rm -q .env", root: "linked"},
		"split": {then: `git config splitIndex.maxPercentChange 100; git update-index --split-index
			git rm -q docs/[12]* src/a.go; echo x > .env; git add -A`},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			sh(t, dir, "git init -q "+c.init+fill+c.then)
			root := filepath.Join(dir, c.root)
			want := strings.Split(strings.TrimSuffix(sh(t, root, "git ls-files -z"), "\x00"), "\x00")
			if got, err := Tracked(root); err != nil || !slices.Equal(got, want) {
				t.Errorf("got %q, %v\nwant %q", got, err, want)
			}
		})
	}
}

func TestTrackedRunsNothingThatTheConfigNames(t *testing.T) {
	dir := t.TempDir()
	sh(t, dir, "git init -q; touch a; ln -s a link; git add -A; git config core.fsmonitor 'touch "+dir+"/ran; false'")
	if got, err := Tracked(dir); err != nil || !slices.Equal(got, []string{"a"}) {
		t.Errorf("got %q, %v", got, err)
	}
	sh(t, dir, "test ! -e ran; git ls-files; test -e ran")
}

func TestTrackedReportsAnIndexThatItCannotRead(t *testing.T) {
	for script, want := range map[string]string{
		"git init -q":                    "",
		"git init -q; mkfifo .git/index": "not a plain file",
		"echo nonsense > .git":           "names no folder",
		"git init -q; touch a; git add a; truncate -s 60 .git/index": "damaged",
	} {
		dir := t.TempDir()
		sh(t, dir, script)
		if got, err := Tracked(dir); got != nil || (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %q, %v; want an error with %q", script, got, err, want)
		}
	}
}

func FuzzAnIndexCannotCrashTheReader(f *testing.F) {
	dir := f.TempDir()
	sh(f, dir, "git init -q; touch a ab; git add -A")
	for _, change := range []string{"--index-version 2", "--index-version 4", "--split-index"} {
		data := []byte(sh(f, dir, "git update-index "+change+"; cat .git/index"))
		for i := range data {
			flipped := slices.Clone(data)
			flipped[i] ^= 0xff
			f.Add(flipped)
			f.Add(data[:i])
		}
	}
	f.Fuzz(func(_ *testing.T, data []byte) {
		x, _ := parseIndex(data, 20)
		dropDeleted(x.entries, x.deleted)
		dropDeleted(make([]entry, 100), data)
	})
}
