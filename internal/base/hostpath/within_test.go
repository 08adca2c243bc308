package hostpath

import "testing"

func TestWithinComparesWholeNames(t *testing.T) {
	for _, c := range []struct {
		path, dir string
		want      bool
	}{
		{"/a", "/a", true},
		{"/a/b", "/a", true},
		{"/a", "/", true},
		{"/", "/", true},
		{"/ab", "/a", false},
		{"/a", "/a/b", false},
		{"/", "/a", false},
		{"a/b", "a", true},
		{"ab", "a", false},
		{".", ".", true},
		{"..a", ".", true},
		{".", "a", false},
		{"..", ".", false},
		{"../a", ".", false},
		{"/a", ".", false},
		{"a", "/", false},
	} {
		if got := Within(c.path, c.dir); got != c.want {
			t.Errorf("Within(%q, %q) = %v, want %v", c.path, c.dir, got, c.want)
		}
		if _, got := Relative(c.path, c.dir); got != c.want {
			t.Errorf("Relative(%q, %q) says %v, want %v", c.path, c.dir, got, c.want)
		}
	}
}

func TestRelativeCleansItsPaths(t *testing.T) {
	for path, want := range map[string]string{"/a": ".", "/a//b/": "b", "/x/../a/b": "b", "/a/../b": "", "": ""} {
		got, isWithin := Relative(path, "/a/")
		if got != want || isWithin != (want != "") {
			t.Errorf("%q: got %q, %v; want %q", path, got, isWithin, want)
		}
	}
}
