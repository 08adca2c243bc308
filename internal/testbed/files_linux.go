package testbed

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// Files describes a tree by path. A path that ends in / is a directory, and content
// that starts with "-> " makes a symlink.
type Files map[string]string

// WriteIn creates the files beneath dir.
func (files Files) WriteIn(t testing.TB, dir string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		target, isLink := strings.CutPrefix(content, "-> ")
		switch {
		case strings.HasSuffix(name, "/"):
			Must(t, os.MkdirAll(path, 0o755))
		case isLink:
			Must(t, os.Symlink(target, path))
		default:
			Must(t, os.WriteFile(path, []byte(content), 0o644))
		}
	}
}

// Snapshot holds, by path, everything about a tree that a change could alter.
type Snapshot map[string]string

// TakeSnapshot records the state of dir. Two snapshots are equal only if nothing in dir was changed between them.
func TakeSnapshot(t testing.TB, dir string) Snapshot {
	t.Helper()
	snapshot := Snapshot{}
	Must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		var content []byte
		if info.Mode().IsRegular() {
			content, _ = os.ReadFile(path)
		}
		target, _ := os.Readlink(path)
		st := info.Sys().(*syscall.Stat_t)
		name, _ := filepath.Rel(dir, path)
		snapshot[name] = fmt.Sprintf("%v inode %d, %d links, owner %d:%d, modified %v, changed %v, %q%s",
			info.Mode(), st.Ino, st.Nlink, st.Uid, st.Gid, st.Mtim, st.Ctim, content, target)
		return nil
	}))
	return snapshot
}

// Diff describes each path that differs in the later snapshot. It returns "" if none does.
func (s Snapshot) Diff(later Snapshot) string {
	all := maps.Clone(s)
	maps.Copy(all, later)
	var diff strings.Builder
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if s[name] != later[name] {
			fmt.Fprintf(&diff, "%q\n  was %.300s\n  now %.300s\n", name, s[name], later[name])
		}
	}
	return diff.String()
}
