// Package inspect answers questions about what a policy allows: on one path, on a tree, in a search or for a tool call.
// It decides with package authz, as the mount does, and changes nothing.
package inspect

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// maxSymlinks and maxPath are the kernel's own limits for one path.
const (
	maxSymlinks = 40
	maxPath     = 4096
)

// The permission bits for others. Those of the group and the owner lie further left.
const (
	mayRead    = 4
	mayEnter   = 1
	groupShift = 3
	ownerShift = 6
)

// View answers one asker's questions about a tree.
type View struct {
	Authorizer *authz.Authorizer
	// Root is where the asker sees the tree, which absolute symlinks refer to.
	Root string
	// Asker is nil for the operator, from whom nothing is hidden.
	Asker *Asker
	// Holds may be nil.
	Holds Holds
}

// Holds knows what becomes of the changes that the policy allows.
type Holds interface {
	// Why says why a change to a path is held, or gives "".
	Why(path string, isDir bool) string
	// IsPublic reports whether a file may be used although the default list of credentials covers it.
	IsPublic(path string) bool
	// Prepare gives a path the copy from which the mount would serve it, if any.
	Prepare(path string)
}

// withTracked gives the view for a question about what the mount would do. The mount serves a tracked credential file from git.
func (v *View) withTracked() *View {
	if v.Holds == nil {
		return v
	}
	widened := *v
	widened.Authorizer = v.Authorizer.WithPublic(v.Holds.IsPublic)
	return &widened
}

// Asker is a process inside the sandbox. The server may see further than it, so its rights are checked here as the kernel would check them.
type Asker struct {
	UID    uint32
	Groups []uint32
	// OwnsAll says that every file is shown as the asker's.
	OwnsAll bool
	// RecordDenial logs a refused search.
	RecordDenial func(authz.Decision) audit.Record
	// AuthorizeUnreadableSearch logs a search of files that may not be read, or gives its refusal.
	AuthorizeUnreadableSearch func(authz.Decision) *audit.Record
}

func (v *View) isOperator() bool { return v.Asker == nil }

// modeAllows reports whether a file's mode gives the asker these rights.
func (v *View) modeAllows(path string, file *vfs.Attr, rights uint32) bool {
	asker := v.Asker
	bits := file.Mode
	switch {
	case v.isOperator() || asker.UID == 0 && !asker.OwnsAll:
		return true
	case asker.OwnsAll || asker.UID == file.UID:
		bits >>= ownerShift
	case v.Authorizer.TreeOf(path).HasXattr(path, vfs.AccessACL):
		return false // the ACL may name the asker, and take away what the bits give
	case slices.Contains(asker.Groups, file.GID):
		bits >>= groupShift
	}
	return bits&rights == rights
}

// subject is a path with what is there now. The path is absolute if it lies outside the root.
type subject struct {
	path   string
	file   vfs.Attr
	exists bool
}

func (s *subject) isOutside() bool { return path.IsAbs(s.path) }

// stat looks at a path whose directory the asker may enter. What is hidden from the asker does not exist.
func (v *View) stat(path string) (subject, error) {
	file, err := v.Authorizer.TreeOf(path).Stat(path)
	if err == syscall.ENOENT || err == syscall.ESTALE || err == syscall.ENOTDIR {
		return subject{path: path}, nil
	}
	isCovered := strings.HasPrefix(path+"/", vfs.OwnFolder+"/") // the mount serves its own directory in that place
	if !v.isOperator() && (isCovered || !v.Authorizer.Allows(path, groups.Stat, file.IsDir())) {
		return subject{path: path}, nil
	}
	return subject{path: path, file: file, exists: true}, err
}

func (v *View) statAbsolute(path string) (subject, error) {
	if inside, err := filepath.Rel(v.Root, path); err == nil && filepath.IsLocal(inside) {
		return v.stat(inside)
	}
	return subject{path: path}, nil
}

// lastSymlink says what becomes of a symlink at the end of a path.
type lastSymlink uint8

const (
	keepLast lastSymlink = iota
	followLast
)

// resolve follows symlinks as the kernel would inside the sandbox.
func (v *View) resolve(name string, last lastSymlink) (subject, error) {
	here, err := v.stat(".")
	if len(name) >= 2*maxPath || strings.ContainsRune(name, 0) {
		err = syscall.ENAMETOOLONG
	}
	dir := v.Root
	links := 0
	for rest := strings.Split(name, "/"); err == nil && len(rest) > 0; {
		if here.file.IsDir() && !v.modeAllows(here.path, &here.file, mayEnter) {
			return subject{}, syscall.EACCES
		}
		next := path.Join(dir, rest[0])
		rest = rest[1:]
		here, err = v.statAbsolute(next)
		follows := here.file.Kind() == syscall.S_IFLNK && (len(rest) > 0 || last == followLast)
		if !follows || !v.Authorizer.AllowsFile(here.path, groups.Stat) {
			dir = next
			continue
		}
		if links == maxSymlinks {
			return here, syscall.ELOOP
		}
		links++
		var target string
		target, err = v.Authorizer.TreeOf(here.path).Readlink(here.path)
		rest = append(strings.Split(target, "/"), rest...)
		if path.IsAbs(target) {
			dir = "/"
		}
	}
	return here, err
}

// resolveInside is resolve for a path that must end in the root.
func (v *View) resolveInside(name string, last lastSymlink) (subject, error) {
	s, err := v.resolve(name, last)
	if err != nil {
		return s, fmt.Errorf("cannot reach %.300s: %w", quote.Single(path.Clean(name)), err)
	}
	if s.isOutside() {
		return s, fmt.Errorf("%s lies outside the root, where the policy has no say; name a path in the root", quote.Single(s.path))
	}
	return s, nil
}

// resolveBoth gives the directory entry that name stands for, and what it leads to. For anything but a symlink they are the same.
func (v *View) resolveBoth(name string) (entry, target subject, err error) {
	if entry, err = v.resolveInside(name, keepLast); err != nil {
		return entry, entry, err
	}
	if target, err = v.resolve(name, followLast); err != nil {
		target = entry // a symlink that leads nowhere can still be listed, moved and deleted
	}
	return entry, target, nil
}

// entries gives a directory's entries in order, if its mode lets the asker list it.
func (v *View) entries(dir string) (entries []vfs.Entry) {
	tree := v.Authorizer.Tree
	if file, err := v.Authorizer.TreeOf(dir).Stat(dir); err != nil || !v.modeAllows(dir, &file, mayRead|mayEnter) {
		return nil
	}
	_ = tree.ReadDir(dir, func(e vfs.Entry) bool { // a directory that cannot be read counts as empty
		if dir != "." || e.Name != vfs.OwnFolder {
			entries = append(entries, e)
		}
		return true
	})
	entries = v.Authorizer.WithCopies(dir, entries)
	slices.SortFunc(entries, func(a, b vfs.Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries
}
