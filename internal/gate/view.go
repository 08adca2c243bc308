package gate

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// View answers one asker's questions about the tree. It gives verdicts, paths and
// counts, and changes nothing.
type View struct {
	*Judge
	// root is where the asker sees the tree, which absolute symlinks refer to.
	root string
	// asker is nil for the operator, from whom nothing is hidden.
	asker *asker
}

// asker is a process inside. The server may see further than it, so its rights
// are checked here as the kernel would check them.
type asker struct {
	uid    uint32
	groups []uint32
	// ownsAll says that every file is shown as the asker's.
	ownsAll bool
	record  func(op string, r ruling) audit.Record
}

// OperatorView is for a question from outside. root is the tree's own path.
func (j *Judge) OperatorView(root string) *View { return &View{Judge: j, root: root} }

const (
	mayRead    = 4
	mayEnter   = 1
	accessACL  = "system.posix_acl_access"
	ownerShift = 6
	groupShift = 3
)

// may reports whether a file's mode gives the asker these rights.
func (v *View) may(path string, file *vfs.Attr, rights uint32) bool {
	bits := file.Mode
	switch a := v.asker; {
	case a == nil || a.uid == 0 && !a.ownsAll:
		return true
	case a.ownsAll || a.uid == file.UID:
		bits >>= ownerShift
	case v.treeOf(path).HasXattr(path, accessACL):
		return false // it may name the asker, to take away what the bits give
	case slices.Contains(a.groups, file.GID):
		bits >>= groupShift
	}
	return bits&rights == rights
}

// subject is a path with what is there now.
type subject struct {
	path   string
	file   vfs.Attr
	exists bool
}

// at looks at a path whose folder the asker may enter.
func (v *View) at(path string) (subject, error) {
	file, err := v.treeOf(path).Stat(path)
	covered := strings.HasPrefix(path+"/", vfs.OwnFolder+"/") // the mount serves its own in that place
	hidden := v.asker != nil && (covered || !v.allows(path, groups.Stat, file.IsDir()))
	if hidden || err == syscall.ENOENT || err == syscall.ESTALE || err == syscall.ENOTDIR {
		return subject{path: path}, nil
	}
	return subject{path, file, true}, err
}

// maxSymlinks is the kernel's own limit for one path.
const maxSymlinks = 40

const maxPath = 4096

// resolve follows symlinks as the kernel would inside the sandbox. A path that
// ends outside the root is given as an absolute one.
func (v *View) resolve(name string, followLast bool) (subject, error) {
	here, err := v.at(".")
	if len(name) >= 2*maxPath || strings.ContainsRune(name, 0) {
		err = syscall.ENAMETOOLONG
	}
	at, links := v.root, 0
	for todo := strings.Split(name, "/"); err == nil && len(todo) > 0; {
		if here.file.IsDir() && !v.may(here.path, &here.file, mayEnter) {
			return subject{}, syscall.EACCES
		}
		next := path.Join(at, todo[0])
		todo = todo[1:]
		if here, err = v.atAbsolute(next); here.file.Kind() != syscall.S_IFLNK || len(todo) == 0 && !followLast || !v.allows(here.path, groups.Stat, false) {
			at = next
			continue
		}
		var target string
		if target, err = v.tree.Readlink(here.path); links == maxSymlinks {
			err = syscall.ELOOP
		}
		links++
		if todo = append(strings.Split(target, "/"), todo...); path.IsAbs(target) {
			at = "/"
		}
	}
	return here, err
}

func (v *View) atAbsolute(path string) (subject, error) {
	if inside, err := filepath.Rel(v.root, path); err == nil && filepath.IsLocal(inside) {
		return v.at(inside)
	}
	return subject{path: path}, nil
}

// resolveInside is resolve for a path that must end in the root.
func (v *View) resolveInside(name string, followLast bool) (subject, error) {
	s, err := v.resolve(name, followLast)
	if err != nil {
		return s, fmt.Errorf("cannot reach %.300s: %w", quote.Single(path.Clean(name)), err)
	} else if filepath.IsAbs(s.path) {
		return s, fmt.Errorf("%s lies outside the root, where the policy has no say; name a path in the root", quote.Single(s.path))
	}
	return s, nil
}

// entries gives a folder's entries in order, if the asker's mode bits let it be listed.
func (v *View) entries(dir string) (entries []vfs.Entry) {
	if file, err := v.tree.Stat(dir); err != nil || !v.may(dir, &file, mayRead|mayEnter) {
		return nil
	}
	_ = v.tree.ReadDir(dir, func(e vfs.Entry) bool {
		if dir != "." || e.Name != vfs.OwnFolder {
			entries = append(entries, e)
		}
		return true
	})
	entries = v.private.replaceEntries(dir, entries)
	slices.SortFunc(entries, func(a, b vfs.Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries
}
