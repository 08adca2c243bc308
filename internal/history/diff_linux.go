package history

import (
	"cmp"
	"fmt"
	"io"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/quote"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Differences lists what differs at or beneath paths, or anywhere if there are none.
func (p *Past) Differences(paths []string) (all []Difference) {
	p.survey()
	shown := func(e *entry) bool { return e.changed && among(e.path, paths) && !within(e.path, vfs.OwnFolder) }
	sources, renamed := map[*entry]*entry{}, map[*entry]bool{}
	for _, e := range p.sorted {
		if from := e.renamedFrom(); from != nil && shown(e) && shown(from) && !renamed[from] {
			sources[e], renamed[from] = from, true
		}
	}
	for _, e := range p.sorted {
		if shown(e) && !renamed[e] {
			all = append(all, p.difference(cmp.Or(sources[e], e), e))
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

func (p *Past) difference(from, to *entry) Difference {
	d := Difference{Path: quote.Text(to.path), ChangedSince: to.foreign || from.foreign}
	if to.now != nil {
		d.New = versionOf(to.now, func() (io.ReadCloser, error) { return p.openCurrent(to.path) })
	}
	o := from.was
	if o != nil {
		d.Old, d.NotKept = versionOf(o.was, func() (io.ReadCloser, error) { return p.openEarlier(o) }), quote.Text(o.missing())
	}
	if o != nil && to.now != nil {
		d.SameContent = p.sameSubstance(o, to)
		d.Attributes = o.was.UID != to.now.UID || o.was.GID != to.now.GID || !sameXattrs(o.was.Xattrs, to.now.Xattrs)
	}
	switch {
	case to.unseen != nil:
		d.Status, d.NotSeen, d.ChangedSince = Modified, quote.Text(to.unseen.Error()), false
	case from != to:
		d.Status, d.From = Renamed, quote.Text(from.path)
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

func (p *Past) sameSubstance(o *object, e *entry) bool {
	switch {
	case o.was.kind() != e.now.kind() || o.missing() != "":
		return false
	case !o.was.isRegular():
		return o.was.Target == e.now.Target
	case o.lazy():
		return e.holds == o
	default:
		return o.was.Size == e.now.Size && p.sameContent(o, e.path)
	}
}

// missing says why a file's earlier content is not to be had, and is "" if it is.
func (o *object) missing() string {
	switch {
	case !o.lazy():
		return ""
	case o.lost != "":
		return o.lost
	case o.holders == nil:
		return "someone else has removed or moved it since"
	}
	return ""
}

func (p *Past) openEarlier(o *object) (io.ReadCloser, error) {
	if o.kept {
		return p.openKept(o)
	} else if why := o.missing(); why != "" {
		return nil, fmt.Errorf("it was not kept: %s", why)
	}
	return p.openCurrent(o.holders[0].path)
}

func versionOf(s *state, open func() (io.ReadCloser, error)) *Version {
	types := map[uint32]string{syscall.S_IFREG: "file", syscall.S_IFDIR: "folder", syscall.S_IFLNK: "symlink"}
	return &Version{
		Type: cmp.Or(types[s.kind()], "other"), Mode: fmt.Sprintf("%04o", s.Mode&^syscall.S_IFMT), Size: s.own().Size,
		Target: s.Target, Executable: s.Mode&syscall.S_IXUSR != 0, Open: open,
	}
}
