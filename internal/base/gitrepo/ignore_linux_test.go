package gitrepo

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func TestAFileIsIgnoredExactlyIfGitIgnoresIt(t *testing.T) {
	testbed.NeedPrograms(t, "git")
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	patterns := []string{
		"a", "b/", "/a", "/b/", "*.log", "!*.log", "!a", "!b/", "a/b", "a/**", "**/b", "a/**/x.log", "*", "?", "[!a]", "[a-b]/",
		"b/*", "!b/a", `\#x`, "#x", "x.log  ", "**/a/**", "/**/x.log", "a/*/x.log", "",
	}
	var paths []string
	for _, dir := range []string{"", "a/", "b/", "a/b/", "b/a/", "a/b/a/"} {
		paths = append(paths, dir+"x.log", dir+"#x", dir+"c")
	}
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		root := t.TempDir()
		git := func(script string) string {
			cmd := exec.Command("sh", "-ec", script)
			cmd.Dir = root
			output, err := cmd.Output()
			testbed.Must(t, err)
			return string(output)
		}
		content := testbed.Files{}
		for _, path := range paths {
			content[path] = ""
		}
		for _, file := range []string{".gitignore", "a/.gitignore", ".git/info/exclude"} {
			content[file] = "\uFEFF"
			for range random.IntN(4) {
				content[file] += patterns[random.IntN(len(patterns))] + "\r\n"
			}
		}
		content.WriteIn(t, root)
		ignored := strings.Fields(git("git init -q --template=; git add -f a/b/x.log; git ls-files --others --ignored --exclude-standard"))
		ignorer := NewIgnorer(root)
		for _, path := range paths {
			if _, got := ignorer.Ignored(path, false); got != slices.Contains(ignored, path) {
				ignoreFiles := []string{content[".git/info/exclude"], content[".gitignore"], content["a/.gitignore"]}
				t.Errorf("seed %d: %s: got %v with %s", seed, path, got, fmt.Sprintf("%q", ignoreFiles))
			}
		}
	}
}

func TestWithoutAHomeTheProjectCannotSupplyTheGlobalIgnoreFile(t *testing.T) {
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"} {
		t.Setenv(name, "")
	}
	for _, planted := range []testbed.Files{
		{".config/git/ignore": "a\n"},
		{".gitconfig": "[core]\nexcludesFile = list\n", "list": "a\n"},
	} {
		root := t.TempDir()
		planted[".git/HEAD"] = "ref: refs/heads/main\n"
		planted.WriteIn(t, root)
		t.Chdir(root)
		const isDir = false
		if _, isIgnored := NewIgnorer(root).Ignored("a", isDir); isIgnored {
			t.Errorf("a is ignored because of %q", planted)
		}
	}
}
