package conversation

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	testRoot = "/home/ann/my-app"
	firstID  = "11111111-1111-4111-8111-111111111111"
	secondID = "22222222-2222-4222-8222-222222222222"
	thirdID  = "33333333-3333-4333-8333-333333333333"
)

// fixture is a host folder and a private one. Each write through it is a minute later than the one before.
type fixture struct {
	*testing.T
	source  Source
	host    string
	private string
	clock   time.Time
}

func newFixture(t *testing.T, format string) *fixture {
	f := &fixture{T: t, host: t.TempDir(), private: t.TempDir(), clock: time.Unix(1_700_000_000, 0)}
	private, err := os.OpenRoot(f.private)
	f.check(err)
	t.Cleanup(func() { private.Close() })
	records := filepath.Join(t.TempDir(), "records")
	f.source = Source{Format: format, Root: testRoot, Host: f.host, Private: private, Records: records}
	return f
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// run imports, and checks that the host's folder stays as it was.
func (f *fixture) run() {
	f.Helper()
	before := f.files(f.host)
	f.check(Import(f.source))
	if !maps.Equal(before, f.files(f.host)) {
		f.Fatal("the import changed the host's folder")
	}
}

func (f *fixture) write(folder, name, text string) {
	f.Helper()
	path := filepath.Join(folder, name)
	f.check(os.MkdirAll(filepath.Dir(path), 0o700))
	f.check(os.WriteFile(path, []byte(text), 0o600))
	f.clock = f.clock.Add(time.Minute)
	f.check(os.Chtimes(path, f.clock, f.clock))
}

func (f *fixture) append(folder, name, text string) {
	f.Helper()
	f.write(folder, name, f.files(folder)[name]+text)
}

// files returns the content of each regular file beneath folder.
func (f *fixture) files(folder string) map[string]string {
	f.Helper()
	files := map[string]string{}
	f.check(fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(folder, name))
		files[name] = string(data)
		return err
	}))
	return files
}

func (f *fixture) stat(folder, name string) fs.FileInfo {
	f.Helper()
	info, err := os.Lstat(filepath.Join(folder, name))
	f.check(err)
	return info
}

// holding returns the private files that contain text.
func (f *fixture) holding(text string) []string {
	var names []string
	for name, content := range f.files(f.private) {
		if strings.Contains(content, text) {
			names = append(names, name)
		}
	}
	return names
}

// only returns the one private file that contains text.
func (f *fixture) only(text string) string {
	f.Helper()
	names := f.holding(text)
	if len(names) != 1 {
		f.Fatalf("%q is in %q, want one file", text, names)
	}
	return names[0]
}

func (f *fixture) wantFiles(want ...string) {
	f.Helper()
	slices.Sort(want)
	got := slices.Sorted(maps.Keys(f.files(f.private)))
	if !slices.Equal(got, want) {
		f.Fatalf("the private folder has %q, want %q", got, want)
	}
}

func (f *fixture) wantText(name, want string) {
	f.Helper()
	if got := f.files(f.private)[name]; got != want {
		f.Fatalf("%s holds %q, want %q", name, got, want)
	}
}
