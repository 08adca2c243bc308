package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

var (
	// runnableBlock matches a transcript, or a YAML file whose first line is a comment with its name.
	runnableBlock = regexp.MustCompile("(?ms)^```(?:console\n(.*?)|yaml\n# (\\S+)\n(.*?))^```$")
	anyBlock      = regexp.MustCompile("(?ms)^```.*?^```$")
	link          = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	heading       = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation   = regexp.MustCompile(`[^\w -]`)
)

func readPage(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

// followPage runs a page's commands in one shell, and compares what each prints. In the page, … stands for the rest of a word or line.
func followPage(t *testing.T, s *testbed.Sandbox, page string) {
	t.Helper()
	const separator = "\x1e"
	script := "set +e; exec 2>&1; git config --global user.name You; git config --global user.email you@example.com\n"
	var commands, expected []string
	for _, block := range runnableBlock.FindAllStringSubmatch(readPage(t, testbed.Checkout(page)), -1) {
		if name := block[2]; name != "" {
			script += fmt.Sprintf("cat > %s <<'END'\n# %[1]s\n%sEND\n", name, block[3])
		}
		for _, step := range strings.Split("\n"+block[1], "\n$ ")[1:] {
			command, output, _ := strings.Cut(step, "\n")
			script += command + "\nprintf " + separator + "\n"
			commands = append(commands, command)
			expected = append(expected, strings.TrimSuffix(output, "\n"))
		}
	}
	outputs := strings.Split(s.Host(script), separator)
	if len(commands) < 4 || len(outputs) != len(commands)+1 {
		t.Fatalf("%d commands gave %q", len(commands), outputs)
	}
	for i, command := range commands {
		pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(expected[i]), "…", ".+") + "\n?$"
		if !regexp.MustCompile(pattern).MatchString(outputs[i]) {
			t.Errorf("$ %s\n%s\nbut %s has:\n%s", command, outputs[i], page, expected[i])
		}
	}
}

func TestTheReadmesStoryIsTrue(t *testing.T) {
	shop := files{}
	for _, name := range []string{".sandboxfs.yaml", "src/tax.js", "tests/tax.test.js"} {
		shop[name] = readPage(t, testbed.Checkout("examples", "shop", name))
	}
	s := testbed.Ordinary().NewSandbox(t, "", shop)
	followPage(t, s, "README.md")
	for name, content := range shop {
		s.Holds(name, content)
	}
}

func TestTheTutorialIsTrue(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", nil)
	followPage(t, s, "docs/tutorial.md")
	equal(t, "the files", s.Host("cd ~/shop; cat data/orders.csv .git/hooks/pre-push"), "ann,120\nnpm test\n")
}

func anchorsOf(page string) (anchors []string) {
	for _, match := range heading.FindAllStringSubmatch(anyBlock.ReplaceAllString(page, ""), -1) {
		anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return anchors
}

func TestEveryLinkInTheDocsLeadsSomewhere(t *testing.T) {
	pages, err := filepath.Glob(testbed.Checkout("docs", "*.md"))
	must(t, err)
	for _, page := range append(pages, testbed.Checkout("README.md"), testbed.Checkout("CHANGELOG.md")) {
		for _, match := range link.FindAllStringSubmatch(anyBlock.ReplaceAllString(readPage(t, page), ""), -1) {
			target := page
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			_, err := os.Stat(target)
			if anchor := match[2]; err != nil || anchor != "" && !slices.Contains(anchorsOf(readPage(t, target)), anchor) {
				t.Errorf("%s has a broken link: %s", filepath.Base(page), match[0])
			}
		}
	}
}
