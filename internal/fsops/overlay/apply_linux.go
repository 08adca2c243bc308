package overlay

import (
	"bytes"
	"crypto/rand"
	"path"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/fsops"
	"github.com/sandboxfs/sandboxfs/internal/hold"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// tempPathFor names the file through which another is replaced. For git's config that is git's own lock.
func tempPathFor(file string) string {
	if isConfigName(path.Base(file)) {
		return file + ".lock"
	}
	return path.Join(path.Dir(file), ".sandboxfs-"+rand.Text()[:8]+".tmp")
}

// Apply turns what a tree has at a path from current into next, by the operations that a program would use.
// So each is decided, logged and kept in history. One that needs approval fails.
func Apply(fs *fsops.FS, c vfs.Caller, file string, current, next hold.Version) error {
	a := applier{fs: fs, caller: c}
	err := a.apply(file, current, next)
	if err == vfs.ErrRetry {
		gone := make(chan struct{})
		close(gone)
		_ = fs.Await(c, gone) // this withdraws the request
		return syscall.EACCES
	}
	return err
}

type applier struct {
	fs     *fsops.FS
	caller vfs.Caller
}

func (a applier) ref(file string) vfs.ChildRef {
	ref, _ := childRef(a.fs.Enforcer().Tree(), file) // without the directory, the operation fails
	return ref
}

func (a applier) apply(file string, current, next hold.Version) error {
	switch {
	case current.Kind == next.Kind && next.Kind != syscall.S_IFLNK && bytes.Equal(current.Data, next.Data):
		return a.chmod(file, next.Mode)
	case current.IsFile() && next.IsFile():
		return a.save(file, next)
	case current.Exists():
		if err := a.remove(file, current.IsDir()); err != nil {
			return err
		}
	}
	switch {
	case !next.Exists():
		return nil
	case next.IsFile():
		return a.create(file, next)
	}
	_, err := a.fs.Make(a.caller, a.ref(file), vfs.CreateSpec{Mode: next.Kind | next.Mode, Target: string(next.Data)})
	return err
}

func (a applier) chmod(file string, mode uint32) error {
	attr, err := a.fs.Enforcer().Tree().Stat(file)
	if err != nil {
		return err
	}
	node := vfs.NodeRef{Path: file, FileID: attr.FileID, Kind: attr.Kind()}
	_, err = a.fs.SetAttr(a.caller, node, vfs.SetAttr{Mode: &mode})
	return err
}

func (a applier) remove(file string, isDir bool) error {
	removed, err := a.fs.Remove(a.caller, a.ref(file), isDir)
	removed.Close()
	return err
}

func (a applier) create(file string, v hold.Version) error {
	created, _, err := a.fs.Create(a.caller, a.ref(file), syscall.O_WRONLY|syscall.O_EXCL, vfs.CreateSpec{Mode: v.Kind | v.Mode})
	if err != nil {
		return err
	}
	_, err = created.WriteAt(a.caller, v.Data, 0)
	created.Close()
	if err != nil {
		_ = a.remove(file, false) // a guard's rollback may have done so
	}
	return err
}

func (a applier) save(file string, v hold.Version) error {
	temp := tempPathFor(file)
	if err := a.create(temp, v); err != nil {
		return err
	}
	renamed, err := a.fs.Rename(a.caller, a.ref(temp), a.ref(file), 0)
	if err != nil {
		_ = a.remove(temp, false) // the rename has the better error
	} else if renamed.Replaced != nil {
		renamed.Replaced.Close()
	}
	return err
}
