package hold

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

func inFiles(path string) string { return filesFolder + "/" + path }

// Stat describes the file or the symlink that the store has for a path.
func (s *Store) Stat(path string) (attr vfs.Attr, exists bool) {
	attr, err := s.copies.Stat(path)
	return attr, err == nil && !attr.IsDir() && s.Serves(path)
}

// Exists reports whether a path has an entry, and has not been removed.
func (s *Store) Exists(path string) bool {
	e, _ := s.Entry(path)
	_, isFile := s.Stat(path)
	return e.Dir != nil || isFile
}

// Version gives what the store has for a path that has an entry.
func (s *Store) Version(path string) (Version, error) {
	if e, _ := s.Entry(path); e.Dir != nil {
		return Version{Kind: syscall.S_IFDIR, Mode: e.Dir.Mode}, nil
	}
	if !s.Exists(path) {
		return Version{}, nil
	}
	return Read(s.copies, path)
}

// Digest is the digest of [Store.Version].
func (s *Store) Digest(path string) string {
	if _, isFile := s.Stat(path); isFile {
		return s.digests.of(s.copies, path)
	}
	v, _ := s.Version(path) // only a file can fail
	return v.Digest()
}

// HostDigest is the digest of what the host's tree has at path.
func (s *Store) HostDigest(host *tree.Tree, path string) string { return s.digests.of(host, path) }

// IsChanged reports whether a path has an entry, and another version than the sandbox started from.
func (s *Store) IsChanged(path string) bool {
	e, found := s.Entry(path)
	return found && s.Digest(path) != e.Base
}

// State gives all that the store has for a path's held change. Without one, it gives the zero State.
func (s *Store) State(path string) (State, error) {
	if !s.IsChanged(path) {
		return State{}, nil
	}
	e, _ := s.Entry(path)
	attr, _ := s.Stat(path)
	if e.Dir != nil {
		attr.Owner = e.Dir.Owner
	}
	v, err := s.Version(path)
	return State{Entry: &e, Version: v, Owner: attr.Owner}, err
}

// Restore gives a path an earlier State.
func (s *Store) Restore(path string, state State) error {
	if state.Entry == nil {
		return s.Drop(path)
	}
	return s.Put(*state.Entry, state.Version, &vfs.Attr{Owner: state.Owner})
}

// Set adds or replaces an entry, and leaves its copy as it is. A new entry starts as removed.
func (s *Store) Set(e Entry) error {
	path := string(e.Path)
	if !s.Serves(path) && !s.HasBeneath(path) {
		if err := s.removeCopy(path); err != nil { // a killed process may have left one
			return err
		}
	}
	return s.record(e)
}

func (s *Store) record(e Entry) error {
	if err := s.appendLine(line{Entry: e}); err != nil {
		return err
	}
	s.index(string(e.Path), &e)
	return nil
}

// Put adds or replaces an entry, and its copy. The copy gets the owner of like, and its times unless those are zero.
func (s *Store) Put(e Entry, v Version, like *vfs.Attr) error {
	path := string(e.Path)
	e.Size = int64(len(v.Data))
	if !v.IsDir() {
		e.Dir = nil
	}
	switch {
	case !v.Exists():
		if err := s.Set(e); err != nil {
			return err
		}
		return s.removeCopy(path)
	case v.IsDir():
		e.Dir = &Dir{Mode: v.Mode, Owner: like.Owner}
		if err := s.makeFolders(path); err != nil {
			return err
		}
	default:
		if err := s.writeCopy(path, v, like); err != nil {
			return err
		}
	}
	return s.record(e)
}

func (s *Store) writeCopy(path string, v Version, like *vfs.Attr) error {
	if err := s.MakeRoom(path); err != nil {
		return err
	}
	_ = s.root.Remove(draftFile)
	if err := s.writeDraft(v, like); err != nil {
		return err
	}
	if os.Geteuid() == 0 {
		_ = s.root.Lchown(draftFile, int(like.UID), int(like.GID)) // in a user namespace, the owner may not exist
	}
	return s.root.Rename(draftFile, inFiles(path))
}

func (s *Store) writeDraft(v Version, like *vfs.Attr) error {
	if v.Kind == syscall.S_IFLNK {
		return s.root.Symlink(string(v.Data), draftFile)
	}
	if err := s.root.WriteFile(draftFile, v.Data, 0o600); err != nil {
		return err
	}
	if like.Mtime != (vfs.Time{}) {
		if err := s.root.Chtimes(draftFile, time.Unix(like.Atime.Sec, like.Atime.Nsec), time.Unix(like.Mtime.Sec, like.Mtime.Nsec)); err != nil {
			return err
		}
	}
	return s.root.Chmod(draftFile, fs.FileMode(v.Mode).Perm())
}

// MakeRoom readies the store for a file at path. It makes the directories that lead there, and removes an empty one from its place.
func (s *Store) MakeRoom(path string) error {
	if attr, err := s.copies.Stat(path); err == nil && attr.IsDir() {
		return s.root.Remove(inFiles(path))
	}
	dir, _ := vfs.Split(path)
	return s.makeFolders(dir)
}

// makeFolders makes a directory and those above it. It never goes through a copy that is a symlink.
func (s *Store) makeFolders(dir string) error {
	attr, err := s.copies.Stat(dir)
	if err == nil && !attr.IsDir() {
		return syscall.ENOTDIR
	}
	if !isAbsent(err) {
		return err
	}
	parent, _ := vfs.Split(dir)
	if err := s.makeFolders(parent); err != nil {
		return err
	}
	return s.root.Mkdir(inFiles(dir), 0o700)
}

// Drop removes a path's entry and its copy, so that the host's file is served again.
func (s *Store) Drop(path string) error {
	if !s.Serves(path) {
		return nil
	}
	if err := s.appendLine(line{Entry: Entry{Path: quote.Text(path)}, IsDropped: true}); err != nil {
		return err
	}
	s.index(path, nil)
	return s.removeCopy(path)
}

// removeCopy removes the copy at path, and the directories that lead to nothing else.
func (s *Store) removeCopy(path string) error {
	if attr, err := s.copies.Stat(path); err == nil && !attr.IsDir() {
		if err := s.root.Remove(inFiles(path)); err != nil {
			return err
		}
	}
	s.Tidy(path)
	return nil
}

// Tidy removes the empty directories at and above path that no entry asks for.
func (s *Store) Tidy(path string) {
	for ; path != "."; path, _ = vfs.Split(path) {
		attr, err := s.copies.Stat(path)
		if isAbsent(err) {
			continue
		}
		if e, _ := s.Entry(path); e.Dir != nil || err != nil || !attr.IsDir() {
			return
		}
		if err := s.root.Remove(inFiles(path)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return
		}
	}
}
