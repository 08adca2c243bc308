package overlay

import (
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/fsops"
	"github.com/sandboxfs/sandboxfs/internal/hold"
	"github.com/sandboxfs/sandboxfs/internal/hold/autorun"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// ownerEnters are the mode bits without which the server could not read what a directory's files name.
const ownerEnters = syscall.S_IRUSR | syscall.S_IXUSR

// changeTo gives the change that leaves something of this mode.
func changeTo(mode uint32) autorun.Change {
	if mode&syscall.S_IFMT == syscall.S_IFDIR && mode&ownerEnters != ownerEnters {
		return autorun.ClosedDir
	}
	return autorun.ChangeTo(mode & syscall.S_IFMT)
}

func metadataChange(c vfs.Caller, kind authz.Kind, node vfs.NodeRef) *change {
	return &change{caller: c, kind: kind, path: node.Path, leaves: autorun.ChangeTo(node.Kind)}
}

// SetAttr changes a file's size or metadata.
func (o *FS) SetAttr(c vfs.Caller, node vfs.NodeRef, wanted vfs.SetAttr) (attr vfs.Attr, err error) {
	if file, isCopy := wanted.Through.(*writableCopy); isCopy && wanted.Size != nil {
		return file.truncate(c, node, wanted)
	}
	if wanted.Through != nil && wanted.Size != nil {
		return o.FS.SetAttr(c, node, wanted) // a handle keeps the rights that it was opened with
	}
	ch := metadataChange(c, authz.KindOfChange(&wanted), node)
	if wanted.Mode != nil {
		ch.leaves = changeTo(node.Kind | *wanted.Mode)
	}
	if o.isHostsNode(node) && o.ifPlain(func() { attr, err = o.FS.SetAttr(c, node, wanted) }, ch) {
		return attr, err
	}
	ch.ops = []groups.Op{groups.Edit}
	err = o.locked(func() (err error) {
		attr, err = o.setAttrLocked(ch, node, wanted)
		return err
	})
	return attr, err
}

func (o *FS) setAttrLocked(ch *change, node vfs.NodeRef, wanted vfs.SetAttr) (vfs.Attr, error) {
	c := ch.caller
	if _, isOpenCopy := o.open.find(node.Node); wanted.Size != nil && (isOpenCopy || o.reasonToHold(ch) != "") {
		if err := o.checkSize(c, ch.kind, ch.path, *wanted.Size, *wanted.Size); err != nil {
			return vfs.Attr{}, err
		}
	}
	if node.Gone {
		fs, node, _ := o.resolve(node) // it cannot fail for such a node
		return fs.SetAttr(c, node, wanted)
	}
	o.review(ch.path)
	reason := o.reasonToHold(ch)
	if hostNode, isOnHost := o.hostNode(node); reason == "" && isOnHost {
		attr, err := o.FS.SetAttr(c, hostNode, wanted)
		return o.dirIDs.apply(ch.path, attr), err
	}
	if node.Kind == syscall.S_IFDIR {
		return o.setDirAttr(ch, reason, node, wanted)
	}
	if _, err := o.copyUp(ch, reason); err != nil {
		return vfs.Attr{}, err
	}
	defer o.settle(c, ch.path)
	copied, exists := o.store.Stat(ch.path)
	if !exists || copied.Kind() != node.Kind {
		return vfs.Attr{}, syscall.ESTALE
	}
	node.FileID = copied.FileID
	attr, err := o.copies.SetAttr(c, node, wanted)
	attr.Volatile = true
	return attr, err
}

// setDirAttr holds a directory's mode. A change to its times or its owner succeeds, and is not kept.
func (o *FS) setDirAttr(ch *change, reason string, node vfs.NodeRef, wanted vfs.SetAttr) (vfs.Attr, error) {
	attr, err := o.statDir(node)
	if err != nil {
		return attr, err
	}
	entry, c, err := o.admit(ch, reason)
	if err != nil {
		return attr, err
	}
	if _, err := o.copies.Enforcer().Authorize(c, &authz.Op{Kind: ch.kind, Path: ch.path, IsDir: true}); err != nil || wanted.Mode == nil {
		return attr, err
	}
	if err := o.store.Put(entry, hold.Version{Kind: syscall.S_IFDIR, Mode: *wanted.Mode}, &attr); err != nil {
		return attr, err
	}
	o.settle(c, ch.path)
	return o.statDir(node)
}

// changeXattr calls act for a file of the host's that is not held. For any other it answers EOPNOTSUPP, which cp -a and tar accept.
func (o *FS) changeXattr(ch *change, node vfs.NodeRef, act func(vfs.NodeRef) error) (err error) {
	if o.isHostsNode(node) && o.ifPlain(func() { err = act(node) }, ch) {
		return err
	}
	return o.locked(func() error {
		_, isOpenCopy := o.open.find(node.Node)
		hostNode, isOnHost := o.hostNode(node)
		if isOpenCopy || !isOnHost || o.reasonToHold(ch) != "" {
			return syscall.EOPNOTSUPP
		}
		return act(hostNode)
	})
}

// SetXattr writes an extended attribute.
func (o *FS) SetXattr(c vfs.Caller, node vfs.NodeRef, name string, value []byte, flags int) error {
	ch := metadataChange(c, authz.SetXattr, node)
	// An ACL sets the mode too. Its first entry is the owner's, with the permissions at this offset.
	const ownersBits = 6
	if name == vfs.AccessACL && len(value) > ownersBits {
		ch.leaves = changeTo(node.Kind | uint32(value[ownersBits]&0o7)<<6)
	}
	return o.changeXattr(ch, node, func(node vfs.NodeRef) error { return o.FS.SetXattr(c, node, name, value, flags) })
}

// RemoveXattr removes an extended attribute.
func (o *FS) RemoveXattr(c vfs.Caller, node vfs.NodeRef, name string) error {
	return o.changeXattr(metadataChange(c, authz.RemoveXattr, node), node, func(node vfs.NodeRef) error { return o.FS.RemoveXattr(c, node, name) })
}

// withXattrs calls act for a file of the host's. A copy has no extended attributes.
func (o *FS) withXattrs(node vfs.NodeRef, act func(vfs.NodeRef) error) error {
	if node.Kind == syscall.S_IFDIR {
		if hostNode, isOnHost := o.hostNode(node); isOnHost {
			return act(hostNode)
		}
		return syscall.ENODATA
	}
	return o.withNode(node, func(fs *fsops.FS, node vfs.NodeRef) error {
		if fs == o.copies {
			return syscall.ENODATA
		}
		return act(node)
	})
}

// GetXattr reads an extended attribute.
func (o *FS) GetXattr(c vfs.Caller, node vfs.NodeRef, name string, buf []byte) (n int, err error) {
	err = o.withXattrs(node, func(node vfs.NodeRef) (err error) {
		n, err = o.FS.GetXattr(c, node, name, buf)
		return err
	})
	return n, err
}

// ListXattr lists the extended attributes.
func (o *FS) ListXattr(node vfs.NodeRef) (names []byte, err error) {
	err = o.withXattrs(node, func(node vfs.NodeRef) (err error) {
		names, err = o.FS.ListXattr(node)
		return err
	})
	if err == syscall.ENODATA {
		return nil, nil
	}
	return names, err
}
