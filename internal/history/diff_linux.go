package history

import (
	"cmp"
	"fmt"
	"io"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Differences lists what differs at or beneath paths, or anywhere if there are none.
func (s *Snapshot) Differences(paths []string) (all []Difference) {
	s.scan()
	isShown := func(e *pathEntry) bool {
		return e.isChanged && isSelectedBy(e.path, paths) && !hostpath.Within(e.path, vfs.OwnFolder) && !e.isPackedByOthers()
	}
	sources := map[*pathEntry]*pathEntry{}
	isSource := map[*pathEntry]bool{}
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

// renamedFrom returns the path that this path's file was renamed from, or nil if the path is not the destination of a rename.
func (e *pathEntry) renamedFrom() *pathEntry {
	if e.before != nil || e.currentFile == nil || e.current.isDir() || e.currentFile.originalPaths[0].current != nil {
		return nil
	}
	return e.currentFile.originalPaths[0]
}

// difference compares the earlier file at from with the present file at to. The two entries are the same unless the file was
// renamed.
func (s *Snapshot) difference(from, to *pathEntry) Difference {
	d := Difference{Path: quote.Text(to.path), ChangedSince: to.changedByOthers || from.changedByOthers || from.editedByBoth}
	if to.current != nil {
		d.New = versionOf(to.current, func() (io.ReadCloser, error) { return s.openCurrent(to.path) })
	}
	f := from.before
	if f != nil {
		d.Old = versionOf(f.initial, func() (io.ReadCloser, error) { return s.openOriginal(f) })
		d.NotKept = quote.Text(f.missingContentReason())
	}
	if f != nil && to.current != nil {
		d.SameContent = s.sameContentOrTarget(f, to)
		d.Attributes = f.initial.UID != to.current.UID || f.initial.GID != to.current.GID || !sameXattrs(f.initial.Xattrs, to.current.Xattrs)
	}
	switch {
	case to.statErr != nil:
		d.Status = Modified
		d.NotSeen = quote.Text(to.statErr.Error())
		d.ChangedSince = false
	case from != to:
		d.Status = Renamed
		d.From = quote.Text(from.path)
	case f == nil:
		d.Status = Added
	case to.current == nil:
		d.Status = Deleted
	case d.SameContent:
		d.Status = Metadata
	default:
		d.Status = Modified
	}
	return d
}

// sameContentOrTarget reports whether the path still has f's earlier content, or, for a symlink, its earlier target.
func (s *Snapshot) sameContentOrTarget(f *fileRecord, e *pathEntry) bool {
	switch {
	case f.initial.kind() != e.current.kind() || f.missingContentReason() != "":
		return false
	case !f.initial.isRegular():
		return f.initial.Target == e.current.Target
	case f.lacksBackup():
		return e.currentFile == f
	default:
		return f.initial.Size == e.current.Size && s.sameContent(f, e.path)
	}
}

var typeNames = map[uint32]string{syscall.S_IFREG: TypeFile, syscall.S_IFDIR: TypeFolder, syscall.S_IFLNK: TypeSymlink}

func versionOf(s *fileState, open func() (io.ReadCloser, error)) *Version {
	return &Version{
		Type:       cmp.Or(typeNames[s.kind()], TypeOther),
		Mode:       fmt.Sprintf("%04o", s.Mode&^syscall.S_IFMT),
		Size:       s.normalized().Size,
		Target:     s.Target,
		Executable: s.Mode&syscall.S_IXUSR != 0,
		Open:       open,
	}
}
