package model

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/tests/model/reference"
)

// setTimes is later than any time that a step sets, and earlier than the clock.
const setTimes = 1_000_000

// substance is what a file is, whatever its names.
type substance struct {
	mode          uint32
	content, note string
	// modified is zero unless a step has set it, since two trees are not written at one instant.
	modified int64
}

type item struct {
	reference.Entry
	substance
	changed unix.Timespec
}

// snapshot is taken after nearly every step, so it makes its system calls directly.
type snapshot map[string]item

var kinds = map[uint32]reference.Kind{
	unix.S_IFREG: reference.File, unix.S_IFDIR: reference.Folder, unix.S_IFLNK: reference.Symlink, unix.S_IFIFO: reference.FIFO,
}

func (w *world) snapshot(root string) snapshot {
	s := snapshot{}
	if err := s.add(unix.AT_FDCWD, root, ".", make([]byte, 1<<13)); err != nil {
		w.t.Fatalf("reading %s: %v", root, err)
	}
	return s
}

func (s snapshot) add(dir int, base, name string, buf []byte) error {
	var st unix.Stat_t
	if err := unix.Fstatat(dir, base, &st, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	it := item{changed: st.Ctim}
	it.Kind, it.Inode, it.Links, it.mode = kinds[st.Mode&unix.S_IFMT], st.Ino, int(st.Nlink), st.Mode
	if st.Mtim.Sec < setTimes {
		it.modified = st.Mtim.Sec
	}
	defer func() { s[name] = it }()
	switch it.Kind {
	case reference.FIFO:
		return nil
	case reference.Symlink:
		n, err := unix.Readlinkat(dir, base, buf)
		it.Target = string(buf[:max(n, 0)])
		return err
	}
	fd, err := unix.Openat(dir, base, unix.O_RDONLY|unix.O_NOATIME|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if n, err := unix.Fgetxattr(fd, attribute, buf); err == nil {
		it.note = string(buf[:n])
	}
	if it.Kind == reference.File {
		content := make([]byte, st.Size)
		_, err := unix.Read(fd, content)
		it.content = string(content)
		return err
	}
	children, err := entries(fd, buf)
	for _, child := range children {
		if err := s.add(fd, child, path.Join(name, child), buf); err != nil {
			return err
		}
	}
	return err
}

func entries(fd int, buf []byte) (names []string, err error) {
	for {
		n, err := unix.Getdents(fd, buf)
		if n <= 0 {
			slices.Sort(names)
			return names, err
		}
		_, _, names = unix.ParseDirent(buf[:n], -1, names)
	}
}

func (s snapshot) tree() reference.Tree {
	tree := make(reference.Tree, len(s))
	for name, it := range s {
		tree[name] = it.Entry
	}
	return tree
}

func identical(a, b item) bool { return a == b }

// alike compares entries of two trees.
func alike(a, b item) bool {
	return a.substance == b.substance && a.Links == b.Links && a.Target == b.Target
}

func (s snapshot) diff(other snapshot, same func(a, b item) bool) string {
	if maps.EqualFunc(s, other, same) {
		return ""
	}
	all := maps.Clone(s)
	maps.Copy(all, other)
	var diff strings.Builder
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if !same(s[name], other[name]) {
			fmt.Fprintf(&diff, "\n%s\n  want %#v\n  got  %#v", name, s[name], other[name])
		}
	}
	return diff.String()
}
