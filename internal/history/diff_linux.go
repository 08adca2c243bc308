package history

import (
	"cmp"
	"fmt"
	"io"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Differences lists what differs at or beneath paths, or anywhere if there are none.
func (s *Snapshot) Differences(paths []string) (all []Difference) {
	s.survey()
	isShown := func(e *entry) bool {
		return e.isChanged && among(e.path, paths) && !within(e.path, vfs.OwnFolder) && !e.isPackedByOthers()
	}
	sources := map[*entry]*entry{}
	isSource := map[*entry]bool{}
	for _, e := range s.sorted {
		if from := e.renamedFrom(); from != nil && isShown(e) && isShown(from) && !isSource[from] {
			sources[e] = from
			isSource[from] = true
		}
	}
	for _, e := range s.sorted {
		if isShown(e) && !isSource[e] {
			all = append(all, s.difference(cmp.Or(sources[e], e), e))
		}
	}
	return all
}

// renamedFrom gives the name that a new path's file has given up, if there is one.
func (e *entry) renamedFrom() *entry {
	if e.was != nil || e.holds == nil || e.now.isDir() || e.holds.names[0].now != nil {
		return nil
	}
	return e.holds.names[0]
}

func (s *Snapshot) difference(from, to *entry) Difference {
	d := Difference{Path: quote.Text(to.path), ChangedSince: to.isForeign || from.isForeign || from.isShared}
	if to.now != nil {
		d.New = versionOf(to.now, func() (io.ReadCloser, error) { return s.openCurrent(to.path) })
	}
	o := from.was
	if o != nil {
		d.Old = versionOf(o.was, func() (io.ReadCloser, error) { return s.openEarlier(o) })
		d.NotKept = quote.Text(o.whyMissing())
	}
	if o != nil && to.now != nil {
		d.SameContent = s.sameSubstance(o, to)
		d.Attributes = o.was.UID != to.now.UID || o.was.GID != to.now.GID || !sameXattrs(o.was.Xattrs, to.now.Xattrs)
	}
	switch {
	case to.unseen != nil:
		d.Status = Modified
		d.NotSeen = quote.Text(to.unseen.Error())
		d.ChangedSince = false
	case from != to:
		d.Status = Renamed
		d.From = quote.Text(from.path)
	case o == nil:
		d.Status = Added
	case to.now == nil:
		d.Status = Deleted
	case d.SameContent:
		d.Status = Metadata
	default:
		d.Status = Modified
	}
	return d
}

// sameSubstance compares a file's content, or a symlink's target.
func (s *Snapshot) sameSubstance(o *object, e *entry) bool {
	switch {
	case o.was.kind() != e.now.kind() || o.whyMissing() != "":
		return false
	case !o.was.isRegular():
		return o.was.Target == e.now.Target
	case o.isOnlyInPlace():
		return e.holds == o
	default:
		return o.was.Size == e.now.Size && s.sameContent(o, e.path)
	}
}

var typeNames = map[uint32]string{syscall.S_IFREG: "file", syscall.S_IFDIR: "folder", syscall.S_IFLNK: "symlink"}

func versionOf(s *state, open func() (io.ReadCloser, error)) *Version {
	return &Version{
		Type:       cmp.Or(typeNames[s.kind()], "other"),
		Mode:       fmt.Sprintf("%04o", s.Mode&^syscall.S_IFMT),
		Size:       s.own().Size,
		Target:     s.Target,
		Executable: s.Mode&syscall.S_IXUSR != 0,
		Open:       open,
	}
}
