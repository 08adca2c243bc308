package history

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"slices"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// survey looks at each path, and works out what has become of each earlier file.
func (p *Past) survey() {
	p.findOtherNames()
	p.arrange()
	byFile := map[vfs.FileID][]*entry{}
	byInode := map[inode]vfs.FileID{}
	for _, e := range p.sorted {
		if p.look(e); e.now != nil {
			byFile[e.nowID], byInode[e.now.inode] = append(byFile[e.nowID], e), e.nowID
		}
		e.foreign = !p.undoing[e.path] && !e.asLeft()
	}
	claim := func(o *object, id vfs.FileID) {
		if holders := byFile[id]; o.holders == nil && len(holders) > 0 && holders[0].holds == nil && holders[0].now.kind() == o.was.kind() {
			o.holders = holders
			for _, e := range holders {
				e.holds = o
			}
		}
	}
	// A file is known by its inode. Failing that, it may have been put back as a copy. Failing
	// that, it is whatever has taken its place, as when an editor saved it or a later session was undone.
	for _, e := range p.sorted {
		if e.was != nil {
			claim(e.was, byInode[e.was.was.inode])
			p.findContent(e.was)
			e.was.leaveToOthers()
		}
	}
	for _, e := range p.sorted {
		if e.was != nil && e.was.holders == nil && e.holds == nil && p.asItWas(e) {
			claim(e.was, e.nowID)
		}
	}
	for _, e := range p.sorted {
		if o := e.left; o != nil && o.names != nil && !e.moving && (o.lazy() || !e.foreign) {
			claim(o, e.nowID)
		}
	}
	for _, e := range p.sorted {
		if e.holds != nil && e == e.holds.holders[0] {
			e.holds.reused = e.holds.reusable(e.now)
		}
		e.changed = e.path != vfs.OwnFolder && (!e.passive() || p.undoing[e.path]) && e.differs(p)
	}
}

// leaveToOthers gives up a file that someone else has changed under a name that the session
// left alone. Its other names come back as a copy, since repairing it would overwrite their work.
func (o *object) leaveToOthers() {
	if o.kept && slices.ContainsFunc(o.holders, func(e *entry) bool { return e.passive() && e.foreign }) {
		for _, e := range o.holders {
			e.holds = nil
		}
		o.holders = nil
	}
}

// reusable spares a file that undo has the choice to replace, if writing to it could reach
// through a link that someone has made since, mix with a running writer, or not set its time.
func (o *object) reusable(now *state) bool {
	own := os.Geteuid() == 0 || os.Geteuid() == int(now.UID)
	return !o.was.isDir() && (o.lazy() || o.was.Links > 1 || own && !o.writing && int(now.Links) == len(o.holders) && now.Target == o.was.Target)
}

func (p *Past) look(e *entry) {
	ref, err := p.tree.Ref(e.path)
	if err == nil {
		defer ref.Close()
		var attr vfs.Attr
		if attr, err = ref.Stat(); err == nil {
			attr.Mode = cmp.Or(p.opened[e.path], attr.Mode)
			e.now, e.nowID = stateOf(p.tree, ref, &attr), attr.FileID
		}
	}
	if !absent(err) {
		e.unseen = err
	}
}

func (p *Past) findContent(o *object) {
	var st syscall.Stat_t
	if o.was.isRegular() && syscall.Lstat(p.shelf.kept(o.number), &st) == nil {
		o.stray = o.holders != nil && o.holders[0].nowID == vfs.FileID{Dev: st.Dev, Ino: st.Ino}
		o.kept = !o.stray
	}
}

// asLeft reports whether the path is as the session left it, or whether that cannot be told.
func (e *entry) asLeft() bool {
	switch o := e.left; {
	case e.moving:
		return true
	case o == nil || e.now == nil:
		return o == nil && e.now == nil
	default:
		// Undoing another name of a file puts this one back as well.
		return o.writing || e.now.own() == o.left || o.was != nil && o.was.Links > 1 && e.now.own() == o.was.own()
	}
}

// passive reports whether the session left the path alone, as it does a folder in which it only changed entries.
func (e *entry) passive() bool { return e.was != nil && !e.moving && !e.moved && !e.was.written }

func (e *entry) differs(p *Past) bool {
	switch o := e.was; {
	case e.unseen != nil:
		return true
	case o == nil || e.now == nil:
		return o != nil || e.now != nil
	case o.was.isDir():
		return !p.asItWas(e)
	case e.holds != o && (e.holds != nil || o.holders != nil && (o.was.Links > 1 || o.lazy())):
		return true // however alike it looks, it is linked to the wrong file
	}
	return !p.asItWas(e)
}

// asItWas compares all but the links.
func (p *Past) asItWas(e *entry) bool {
	was, now := e.was.was, e.now
	switch {
	case now == nil || !sameMetadata(was, now) || was.own() != now.own() || was.Target != now.Target:
		return false
	case e.was.lost != "":
		return was.inode == now.inode && was.Ctime == now.Ctime // the one time that a program cannot set
	}
	return !e.was.kept || p.sameContent(e.was, e.path)
}

// sameMetadata compares the owner only as far as this user could have restored it.
func sameMetadata(was, now *state) bool {
	owned := was.UID == now.UID && was.GID == now.GID || os.Geteuid() != 0 && was.inode != now.inode
	return owned && was.Mode == now.Mode && sameXattrs(was.Xattrs, now.Xattrs)
}

// openKept may have to change the mode of a file that was kept by link. The journal has the real one.
func (p *Past) openKept(o *object) (*os.File, error) {
	file, err := os.Open(p.shelf.kept(o.number))
	if errors.Is(err, os.ErrPermission) && os.Chmod(p.shelf.kept(o.number), 0o600) == nil {
		return os.Open(p.shelf.kept(o.number))
	}
	return file, err
}

func (p *Past) sameContent(o *object, path string) bool {
	kept, err := p.openKept(o)
	if err != nil {
		return false
	}
	defer kept.Close() //nolint:errcheck // only read
	current, err := p.openCurrent(path)
	if err != nil {
		return false
	}
	defer current.Close() //nolint:errcheck // only read
	size := min(o.was.Size+1, 1<<20)
	a, b := make([]byte, size), make([]byte, size)
	for {
		n, errA := io.ReadFull(kept, a)
		m, errB := io.ReadFull(current, b)
		if !bytes.Equal(a[:n], b[:m]) || errA != nil || errB != nil {
			return bytes.Equal(a[:n], b[:m]) && errA == errB && slices.Contains([]error{io.EOF, io.ErrUnexpectedEOF}, errA)
		}
	}
}

func (p *Past) openCurrent(path string) (*os.File, error) {
	ref, err := p.tree.Ref(path)
	if err != nil {
		return nil, err
	}
	defer ref.Close()
	if attr, err := ref.Stat(); err != nil || !attr.IsRegular() {
		return nil, errors.New("it is no longer a plain file")
	}
	file, err := reopen(ref, syscall.O_RDONLY, syscall.S_IRUSR)
	if err != nil {
		return nil, err
	}
	return file.OS(), nil
}
