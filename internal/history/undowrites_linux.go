package history

import (
	"errors"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// This file has an undo's changes to the tree. Each is recorded in the undo's own history.

// withHistory calls act as the change c, unless c could not be undone and the settings refuse that.
func (u *undo) withHistory(c *Change, act func() error) error {
	err := checkReversible(c)
	if err == nil {
		err = act()
	}
	c.Done(err == nil)
	return err
}

// checkReversible returns an error if c has a loss that the settings refuse. It accepts any other loss.
func checkReversible(c *Change) error {
	loss := c.Loss()
	if loss == nil {
		return nil
	}
	if loss.Response == Refuse {
		return errors.New(irreversibleReason(loss.Reason))
	}
	c.AcceptLoss()
	return nil
}

// inParent calls act with a path's folder and its last name, and again if the disk is full and room can be made.
func (u *undo) inParent(path string, act func(dir tree.WritableFolder, name string) error) error {
	return u.withRoom(func() error {
		return u.tree.InParent(path, func(dir *tree.Folder, name string) error { return act(u.writer.Folder(dir), name) })
	})
}

func (u *undo) remove(path string, attr *vfs.Attr) error {
	return u.withHistory(u.recorder.Removing(Removal{Path: path, Attr: attr}), func() error {
		return u.inParent(path, func(dir tree.WritableFolder, name string) error { return dir.Remove(name, attr.IsDir()) })
	})
}

// createNonRegular creates a folder, a symlink or a special file.
func (u *undo) createNonRegular(path string, spec vfs.CreateSpec) error {
	return u.createWithHistory(path, func(dir tree.WritableFolder, name string) error { return dir.Make(name, spec, nil) })
}

func (u *undo) createWithHistory(path string, act func(dir tree.WritableFolder, name string) error) error {
	c := u.recorder.Creating(path)
	err := checkReversible(c)
	if err == nil {
		err = u.inParent(path, act)
	}
	c.Made(err == nil)
	return err
}

// createFile creates a regular file, and calls fill to write it. The mode starts as 0600, so that no other user can open the file
// before it has its owner and its ACL.
func (u *undo) createFile(path string, fill func(tree.WritableFile) error) error {
	c := u.recorder.Creating(path)
	var file tree.WritableFile
	err := checkReversible(c)
	if err == nil {
		err = u.inParent(path, func(dir tree.WritableFolder, name string) (err error) {
			file, err = dir.Create(name, syscall.O_WRONLY, vfs.CreateSpec{Mode: syscall.S_IFREG | 0o600}, nil)
			return err
		})
	}
	if err != nil {
		c.Made(changeFailed)
		return err
	}
	defer file.Close()
	attr, err := file.Stat()
	if err != nil {
		c.Made(changeMade)
		return err
	}
	c.Opened(file.ReadOnly(), &attr)
	defer c.Done(changeMade)
	return fill(file)
}

func (u *undo) link(from, to string) error {
	return u.withHistory(u.recorder.Linking(from, to), func() error {
		return u.inParent(to, func(dir tree.WritableFolder, name string) error { return dir.Link(from, name) })
	})
}

func (u *undo) rename(from, to string) error {
	return u.withHistory(u.recorder.Moving(Move{From: from, To: to}), func() error { return u.renameInTree(from, to, 0) })
}

func (u *undo) renameInTree(from, to string, flags uint32) error {
	return u.inParent(from, func(fromDir tree.WritableFolder, oldName string) error {
		return u.tree.InParent(to, func(toDir *tree.Folder, newName string) error {
			return fromDir.Rename(oldName, u.writer.Folder(toDir), newName, flags)
		})
	})
}
