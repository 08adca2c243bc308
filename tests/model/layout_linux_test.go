package model

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

const attribute = "user.note"

// seedling is an entry that the host makes before the mount.
type seedling struct{ kind, name, target string }

type layout []seedling

func drawLayout(d dice) (l layout) {
	folders, files := []string{"."}, []string(nil)
	for range 4 + d.below(24) {
		s := seedling{kind: pick(d, "file", "file", "file", "file", "folder", "folder", "folder", "symlink", "link")}
		s.name = path.Join(pick(d, folders...), pick(d, names...))
		if path.Dir(s.name) == "." && d.oneIn(2) {
			s.kind = "folder"
		}
		if slices.ContainsFunc(l, func(other seedling) bool { return other.name == s.name }) {
			continue
		}
		switch {
		case s.kind == "folder":
			folders = append(folders, s.name)
		case s.kind == "symlink":
			s.target = drawTarget(d)
		case s.kind == "link" && len(files) > 0:
			s.target = pick(d, files...)
		default:
			s.kind, files = "file", append(files, s.name)
		}
		l = append(l, s)
	}
	return l
}

func drawTarget(d dice) string {
	return pick(d, "", "", "../") + pick(d, names...) + pick(d, "", "", "/"+pick(d, names...))
}

func (l layout) plant(root string) (err error) {
	for _, s := range l {
		name := filepath.Join(root, s.name)
		switch s.kind {
		case "folder":
			err = errors.Join(err, os.Mkdir(name, 0o755))
		case "symlink":
			err = errors.Join(err, os.Symlink(s.target, name))
		case "link":
			err = errors.Join(err, os.Link(filepath.Join(root, s.target), name))
		default:
			err = errors.Join(err, os.WriteFile(name, []byte("first in "+s.name), 0o644), unix.Setxattr(name, attribute, []byte(s.name), 0))
		}
	}
	return err
}

func (l layout) GoString() string { return fmt.Sprint([]seedling(l)) }
