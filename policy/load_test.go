package policy

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func TestExtendsPoolsRulesFromFilesRelativeToTheirOwn(t *testing.T) {
	p, err := load(t, "extends: [team/a.yaml, team/b.yaml]\n"+rules("path: own, deny: read"),
		"team/a.yaml", "extends: b.yaml\n"+rules("path: a, deny: read"),
		"team/b.yaml", rules("path: b, deny: read, id: once"))
	testbed.Must(t, err)
	var sources []string
	for _, r := range p.Rules {
		sources = append(sources, r.Source)
	}
	if want := []string{"team/b.yaml:2", "team/a.yaml:3", "p.yaml:3"}; !slices.Equal(sources, want) || len(p.Files) != 3 {
		t.Errorf("got rules from %v and files %v, want %v", sources, p.Files, want)
	}
}

func TestTheDefaultIsTheFilesOwnOrTheStrictestThatItExtends(t *testing.T) {
	for text, want := range map[string]Verdict{
		"extends: default":                   Allow,
		"extends: [ask.yaml, default]":       Ask,
		"extends: [deny.yaml, ask.yaml]":     Deny,
		"extends: [ask.yaml, via.yaml]":      Deny,
		"extends: deny.yaml\ndefault: allow": Allow,
	} {
		p, err := load(t, text, "ask.yaml", "default: ask", "deny.yaml", "default: deny", "via.yaml", "extends: deny.yaml")
		if testbed.Must(t, err); p.Default != want {
			t.Errorf("%q: got %v, want %v", text, p.Default, want)
		}
	}
}

func TestACycleOfExtendsIsAnError(t *testing.T) {
	_, err := load(t, "extends: a.yaml", "a.yaml", "default: deny\nextends: ./p.yaml")
	expectError(t, err, "a.yaml:2:10", "extends itself")
	_, err = load(t, "extends: again/p.yaml", "again", "-> .")
	expectError(t, err, "p.yaml:1:10")
}

func TestTheHashFollowsWhatIsExtended(t *testing.T) {
	hash := func(base string) string {
		p, err := load(t, "extends: a.yaml", "a.yaml", base)
		testbed.Must(t, err)
		return p.Hash
	}
	if first := hash("default: ask"); !strings.HasPrefix(first, "sha256:") || first != hash("default: ask") || first == hash("default: deny") {
		t.Errorf("the hash %s does not identify the content", first)
	}
}

func TestAPresetComesBeforeAFileOfItsName(t *testing.T) {
	root := newRoot(t, "default", "default: deny", "mine", "default: ask", RootFile, "default: deny")
	t.Chdir(root)
	for file, want := range map[string]Verdict{"default": Allow, "./default": Deny, "mine": Ask} {
		p, err := loadAlone(root, file)
		if testbed.Must(t, err); p.Default != want {
			t.Errorf("%s: got %v, want %v", file, p.Default, want)
		}
	}
	_, err := loadAlone(root, "defalt")
	expectError(t, err, `did you mean "default"`)
	_, err = loadAlone(root, "gone.yaml")
	expectError(t, err, "gone.yaml", "no such file")
}

func TestTheRootsFileIsUntrustedWithAllThatItLoads(t *testing.T) {
	root := newRoot(t, RootFile, "extends: [default, sub/a.yaml]", "sub/a.yaml", "default: deny\nguards: {}\n"+rules("path: a, allow: read"), "../link", "-> root")
	t.Chdir(root)
	for _, spelling := range []string{root, ".", filepath.Join(root, "../link")} {
		p, err := loadAlone(spelling, "")
		testbed.Must(t, err)
		if p.Default != Deny || len(p.Rules) != 1 || len(p.Guards) != 2 || !p.Guards[0].IsTrusted() || p.Guards[1].IsTrusted() {
			t.Errorf("%s: got %+v", spelling, p)
		}
	}
}

func TestTheRootsFileLoadsNothingFromOutside(t *testing.T) {
	outside := filepath.Join(newRoot(t, "a.yaml", "default: allow"), "a.yaml")
	for name, files := range map[string][]string{
		"by ..":               {RootFile, "extends: ../out.yaml"},
		"a missing file":      {RootFile, "extends: ../gone.yaml"},
		"by absolute path":    {RootFile, "extends: " + outside},
		"through a file":      {RootFile, "extends: a.yaml", "a.yaml", "extends: ../out.yaml"},
		"through a symlink":   {RootFile, "extends: a.yaml", "a.yaml", "-> ../out.yaml"},
		"through a folder":    {RootFile, "extends: up/out.yaml", "up", "-> .."},
		"by being a symlink":  {RootFile, "-> ../out.yaml"},
		"from a similar name": {RootFile, "extends: ../root2/a.yaml", "../root2/a.yaml", "default: allow"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := loadAlone(newRoot(t, append(files, "../out.yaml", "default: allow")...), "")
			expectError(t, err, "outside the root", "sandboxfs trust")
		})
	}
}

func TestABrokenRootFileIsNotPassedOver(t *testing.T) {
	for want, files := range map[string][]string{
		"no such file": {RootFile, "-> gone"}, "not a plain file": {RootFile + "/x", ""}, "empty": {RootFile, ""},
	} {
		_, err := loadAlone(newRoot(t, files...), "")
		expectError(t, err, RootFile, want)
	}
}
