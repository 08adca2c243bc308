package enforce

import (
	"errors"
	"strings"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Lookup describes what has a name, unless it is hidden. An allowed lookup is never recorded.
func (e *Enforcer) Lookup(c vfs.Caller, at vfs.ChildRef) (vfs.Attr, error) {
	attr, err := e.stat(at)
	if err == syscall.ESTALE {
		return attr, err
	}
	if d := e.Binding().Check(at.Path, groups.Stat, attr.IsDir()); !d.Allowed() {
		if err = e.Refuse(c, authz.Lookup, d); err == syscall.ENOENT {
			err = vfs.ErrHidden
		}
		return vfs.Attr{}, err
	}
	if why, isUnservable := errors.AsType[tree.Unservable](err); isUnservable {
		return vfs.Attr{}, e.Refuse(c, authz.Lookup, authz.HardDeny(at.Path, groups.Stat, syscall.EPERM, string(why)))
	}
	return attr, err
}

// Peek is Lookup for the server's own use, with nothing recorded. It describes even what is hidden, along with vfs.ErrHidden.
func (e *Enforcer) Peek(at vfs.ChildRef) (vfs.Attr, error) {
	attr, err := e.stat(at)
	if err == nil && at.Path != "." && !e.Binding().Allows(at.Path, groups.Stat, attr.IsDir()) {
		return attr, vfs.ErrHidden
	}
	return attr, err
}

func (e *Enforcer) stat(at vfs.ChildRef) (vfs.Attr, error) {
	entry, err := e.OpenEntry(at)
	if err != nil {
		return vfs.Attr{}, err
	}
	defer entry.Close()
	return entry.Stat()
}

// Listing is a directory's entries, split by whether they may appear in it.
type Listing struct{ Shown, LeftOut []vfs.Entry }

// List reads a directory.
func (p Permit) List(dir string) (listing Listing, err error) {
	if !p.covers(dir, authz.ReadDir) {
		return listing, errNoPermit
	}
	binding := p.enforcer.Binding()
	err = p.enforcer.tree.ReadDir(dir, func(entry vfs.Entry) bool {
		if binding.IsListed(vfs.Join(dir, entry.Name), entry.Kind == syscall.S_IFDIR) {
			listing.Shown = append(listing.Shown, entry)
		} else {
			listing.LeftOut = append(listing.LeftOut, entry)
		}
		return true
	})
	return listing, err
}

// GetXattr reads an extended attribute of node, which withFile gives a descriptor of. An attribute in user.* counts as content.
func (e *Enforcer) GetXattr(c vfs.Caller, node vfs.NodeRef, name string, buf []byte, withFile func(func(tree.File) error) error) (n int, err error) {
	if strings.HasPrefix(name, "user.") {
		if _, err := e.Authorize(c, &authz.Op{Kind: authz.GetXattr, Path: node.Path, IsDir: node.Kind == syscall.S_IFDIR}); err != nil {
			return 0, err
		}
	}
	err = withFile(func(f tree.File) (err error) {
		n, err = f.GetXattr(name, buf)
		return err
	})
	return n, err
}
