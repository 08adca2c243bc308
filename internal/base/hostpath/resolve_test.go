package hostpath

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
)

func TestWalkFollowsTheSymlinksThatItsVisitorNames(t *testing.T) {
	links := map[string]string{"/r/near": "a/b", "/r/far": "/x", "/r/loop": "loop"}
	for _, c := range []struct {
		path, want string
		wantErr    error
	}{
		{"a/./c", "/r/a/c", nil},
		{"near/../c", "/r/a/c", nil},
		{"far/c", "/x/c", nil},
		{"far", "/r/far", nil},
		{"far/", "/x", nil},
		{"../..", "/", nil},
		{"loop/c", "", syscall.ELOOP},
		{"closed/c", "", syscall.EACCES},
	} {
		got, err := Walk("/r", c.path, func(step Step) (string, error) {
			if step.Path == "/r/closed" {
				return "", syscall.EACCES
			}
			if step.IsLast {
				return "", nil // as lstat does
			}
			return links[step.Path], nil
		})
		if got != c.want || err != c.wantErr {
			t.Errorf("%s: got %q, %v; want %q, %v", c.path, got, err, c.want, c.wantErr)
		}
	}
}

func TestResolveGetsPastDanglingSymlinksAndLoops(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, target := range map[string]string{"first": "second", "second": dir + "/missing/a", "loop": "loop"} {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	steps, end := Resolve(dir + "/first/b")
	if end != dir+"/missing/a/b" || !slices.Contains(steps, dir+"/second") {
		t.Errorf("got %s, by way of %q", end, steps)
	}
	if _, end := Resolve(dir + "/loop/b"); end != dir+"/loop/b" {
		t.Errorf("the loop ended at %s", end)
	}
}
