package secrets

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func goSource(t testing.TB) string {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	testbed.Must(t, err)
	return filepath.Join(strings.TrimSpace(string(root)), "src")
}

// matching lists the files with a match, other than tests and their data.
func matching(t *testing.T, root string) (names []string) {
	if testbed.Race() {
		t.Skip("one goroutine, and minutes under the race detector")
	}
	s, tree, files := New(true, nil), os.DirFS(root), 0
	testbed.Must(t, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := fs.ReadFile(tree, name)
		files++
		for m := range s.Find(data) {
			t.Logf("%s: %s at byte %d", name, m.Kind, m.Start)
			if !strings.HasSuffix(name, "_test.go") && !strings.Contains("/"+name, "/testdata/") {
				names = append(names, name)
			}
			break
		}
		return err
	}))
	if files < 100 {
		t.Fatalf("%s has only %d files", root, files)
	}
	return names
}

func TestGoSourceRaisesNoFalseAlarm(t *testing.T) {
	// This one is a real key.
	want := []string{"crypto/x509/platform_root_key.pem"}
	if got := matching(t, goSource(t)); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNpmRaisesNoFalseAlarm(t *testing.T) {
	testbed.NeedPrograms(t, "npm")
	program, err := exec.LookPath("npm")
	testbed.Must(t, err)
	program, err = filepath.EvalSymlinks(program)
	testbed.Must(t, err)
	if got := matching(t, filepath.Dir(filepath.Dir(program))); got != nil {
		t.Errorf("got %q", got)
	}
}
