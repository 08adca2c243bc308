package history

import (
	"cmp"
	"os"
	"slices"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// survey looks at each path, and works out what has become of each earlier file.
func (s *Snapshot) survey() {
	s.findOtherNames()
	s.arrange()
	present := map[inode][]*entry{}
	for _, e := range s.sorted {
		s.look(e)
		if e.now != nil {
			present[e.now.inode] = append(present[e.now.inode], e)
		}
		// What an undo has set aside is out of everyone else's sight.
		e.isForeign = !e.isUndoing && !e.isAsLeft() && !within(e.path, vfs.OwnFolder)
	}
	s.findEditsAfterKilledUndo()
	s.findEarlierFiles(present)
	for _, e := range s.sorted {
		if e.holds != nil && e == e.holds.holders[0] {
			e.holds.surveyed = e.now
			e.holds.isReused = e.holds.isReusable(e.now)
		}
		e.isChanged = e.path != vfs.OwnFolder && (!e.isPassive() || e.isUndoing) && s.differs(e)
	}
	s.findGitDirs()
}

// findEarlierFiles ties each earlier file to the paths that hold it now. A file is known by its inode. Failing that,
// it may have been put back as a copy. Failing that, it is whatever has taken its place, as when an editor saved it
// or a later session was undone.
func (s *Snapshot) findEarlierFiles(present map[inode][]*entry) {
	for _, e := range s.sorted {
		if e.was != nil {
			e.was.claim(present[e.was.was.inode])
			s.findContent(e.was)
			e.was.leaveToOthers()
		}
	}
	for _, e := range s.sorted {
		if e.was != nil && e.was.holders == nil && e.holds == nil && s.isAsItWas(e) {
			e.was.claim(present[e.now.inode])
		}
	}
	for _, e := range s.sorted {
		o := e.expectedFile()
		if o == nil || o.names == nil || e.now == nil || e.isMoving {
			continue
		}
		if o.isOnlyInPlace() || !e.isForeign {
			o.claim(present[e.now.inode])
		}
	}
}

// claim takes the file that these paths lead to for o, unless either is spoken for.
func (o *object) claim(holders []*entry) {
	if o.holders != nil || len(holders) == 0 || holders[0].holds != nil || holders[0].now.kind() != o.was.kind() {
		return
	}
	o.holders = holders
	for _, e := range holders {
		e.holds = o
	}
}

// leaveToOthers gives up a file that someone else has changed under a name that the session
// left alone. Its other names come back as a copy, since repairing it would overwrite their work.
func (o *object) leaveToOthers() {
	if o.isKept() && slices.ContainsFunc(o.holders, func(e *entry) bool { return e.isPassive() && e.isForeign }) {
		for _, e := range o.holders {
			e.holds = nil
		}
		o.holders = nil
	}
}

// isReusable spares a file that undo has the choice to replace, if writing to it could reach
// through a link that someone has made since, mix with a running writer, or not set its time.
func (o *object) isReusable(now *state) bool {
	if o.was.isDir() {
		return false
	}
	if o.isOnlyInPlace() || o.was.Links > 1 {
		return true
	}
	isOwn := os.Geteuid() == 0 || os.Geteuid() == int(now.UID)
	return isOwn && !o.isWriting && int(now.Links) == len(o.holders) && now.Target == o.was.Target
}

// look must have seen the entry's folder first.
func (s *Snapshot) look(e *entry) {
	if dir := e.parent; dir != nil && dir.now == nil && dir.unseen == nil {
		return
	}
	ref, err := s.tree.Ref(e.path)
	if err == nil {
		defer ref.Close()
		var attr vfs.Attr
		if attr, err = ref.Stat(); err == nil {
			attr.Mode = cmp.Or(s.opened[e.path], attr.Mode)
			e.now = stateOf(s.tree, ref, &attr)
		}
	}
	if !absent(err) {
		e.unseen = err
	}
}

// findKept gives the number under which the store has a file's content, or 0.
func (s *Snapshot) findKept(o *object) int {
	number, _ := s.statKept(o)
	return number
}

func (s *Snapshot) statKept(o *object) (number int, st syscall.Stat_t) {
	if !o.was.isRegular() {
		return 0, st
	}
	for _, number := range append([]int{o.number}, o.aliases...) {
		if syscall.Lstat(s.store.kept(number), &st) == nil {
			return number, st
		}
	}
	return 0, st
}

func (s *Snapshot) findContent(o *object) {
	number, st := s.statKept(o)
	if number == 0 {
		return
	}
	if o.holders != nil && o.holders[0].now.Ino == st.Ino && cmp.Or(o.holders[0].now.Dev, s.tree.Device()) == st.Dev {
		o.strayAs = number
		return
	}
	o.keptAs = number
	o.lost = ""
}

func (s *Snapshot) differs(e *entry) bool {
	switch o := e.was; {
	case e.unseen != nil:
		return true
	case o == nil || e.now == nil:
		return o != nil || e.now != nil
	case o.was.isDir():
		return !s.isAsItWas(e)
	case e.holds != o && (e.holds != nil || o.holders != nil && (o.was.Links > 1 || o.isOnlyInPlace())):
		return true // however alike it looks, it is linked to the wrong file
	}
	return !s.isAsItWas(e)
}

// isAsItWas compares all but the links.
func (s *Snapshot) isAsItWas(e *entry) bool {
	was, now := e.was.was, e.now
	switch {
	case now == nil || !sameMetadata(was, now) || was.own() != now.own() || was.Target != now.Target:
		return false
	case e.was.lost != "":
		return was.inode == now.inode && was.Ctime == now.Ctime // the one time that a program cannot set
	}
	return !e.was.isKept() || s.sameContent(e.was, e.path)
}

// sameMetadata compares the owner only as far as this user could have restored it.
func sameMetadata(was, now *state) bool {
	sameOwner := was.UID == now.UID && was.GID == now.GID || os.Geteuid() != 0 && was.inode != now.inode
	return sameOwner && was.Mode == now.Mode && sameXattrs(was.Xattrs, now.Xattrs)
}
