package reference

import (
	"errors"
	"path"
	"strings"
)

// Kind is a type of file. The zero value is the absence of one.
type Kind int

// The kinds.
const (
	Absent Kind = iota
	File
	Folder
	Symlink
	FIFO
)

// Entry is what the policy may need to know of a name.
type Entry struct {
	Kind   Kind
	Inode  uint64
	Links  int
	Target string
}

// Tree holds every entry by its path, and the root as ".".
type Tree map[string]Entry

// Children are the paths of a folder's entries.
func (t Tree) Children(dir string) (names []string) {
	for name := range t {
		if name != "." && path.Dir(name) == dir {
			names = append(names, name)
		}
	}
	return names
}

// The ways in which a path leads nowhere.
var (
	ErrBroken    = errors.New("the kernel cannot resolve it")
	ErrHidden    = errors.New("it passes something hidden")
	ErrOutside   = errors.New("it leaves the root")
	ErrUndecided = errors.New("it passes a hidden folder that may lead to an exception")
)

// maxSymlinks is the kernel's limit for one path.
const maxSymlinks = 40

// Resolve walks name as the kernel does. Its last part need not exist.
func (m *Model) Resolve(t Tree, name string, follow bool) (string, error) {
	here, rest := ".", strings.Split(name, "/")
	for followed := 0; len(rest) > 0; {
		if t[here].Kind != Folder || followed > maxSymlinks {
			return "", ErrBroken
		}
		next := path.Join(here, rest[0])
		rest = rest[1:]
		switch {
		case next == "..":
			return "", ErrOutside
		case m.perhapsShown(next) && (t[next].Kind == Folder || t[next].Kind == Absent):
			return "", ErrUndecided
		case m.Hidden(next):
			return "", ErrHidden
		case t[next].Kind == Symlink && (follow || len(rest) > 0):
			followed++
			rest = append(strings.Split(t[next].Target, "/"), rest...)
		default:
			here = next
		}
	}
	return here, nil
}
