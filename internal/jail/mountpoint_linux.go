package jail

import (
	"crypto/rand"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// A path in the view may run through the private home, where a sandbox can have left symlinks.
// So it is opened from the descriptor of the mount that holds it, and no symlink is followed.

// maxTries bounds the attempts to make a name while a parallel run changes it.
const maxTries = 8

func openBeneath(dir int, path string) (int, error) {
	return unix.Openat2(dir, path, &unix.OpenHow{
		Flags:   unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC,
		Resolve: unix.RESOLVE_NO_SYMLINKS,
	})
}

func (v *view) openExisting(path string) (int, error) {
	above := v.mountAbove(path)
	return openBeneath(above.fd, "./"+strings.TrimPrefix(path, above.path))
}

// makeMountpoint opens a mountpoint at path for a file of the given type.
// It creates or replaces what is there if need be, but never in a directory of the host.
func (v *view) makeMountpoint(path string, kind uint32) (int, error) {
	above := v.mountAbove(path)
	if above.path == path {
		return openBeneath(above.fd, ".")
	}
	dir, err := v.makeMountpoint(filepath.Dir(path), unix.S_IFDIR)
	if err != nil {
		return 0, err
	}
	defer closeAll(dir)
	name := filepath.Base(path)
	for range maxTries {
		fd, err := openSuitable(dir, name, kind)
		switch {
		case err == nil || above.shows == hostFiles:
			return fd, err
		case err == unix.ENOENT:
			err = makeEmpty(dir, name, kind)
		case err == unix.EEXIST:
			err = moveAside(dir, name)
		}
		if err != nil && err != unix.EEXIST {
			return 0, err
		}
	}
	return 0, unix.EBUSY
}

// openSuitable opens name in dir. It returns EEXIST if a file of the given type cannot be mounted on it.
func openSuitable(dir int, name string, kind uint32) (int, error) {
	fd, err := openBeneath(dir, name)
	if err != nil {
		return 0, err
	}
	found, err := kindOf(fd)
	wrongKind := (found == unix.S_IFDIR) != (kind == unix.S_IFDIR)
	if err == nil && (found == unix.S_IFLNK || wrongKind) {
		err = unix.EEXIST
	}
	if err != nil {
		closeAll(fd)
	}
	return fd, err
}

func makeEmpty(dir int, name string, kind uint32) error {
	if kind == unix.S_IFDIR {
		return unix.Mkdirat(dir, name, 0o700) // gpg and ssh insist on this mode for their folders
	}
	return unix.Mknodat(dir, name, unix.S_IFREG|0o600, 0)
}

// moveAside frees a name in one of the sandbox's own directories. A name that is already gone is no error.
func moveAside(dir int, name string) error {
	err := removeOrRename(dir, name)
	if err == unix.ENOENT {
		return nil
	}
	return err
}

// removeOrRename removes a symlink, an empty file or an empty directory. Anything else may hold data, so it is renamed.
func removeOrRename(dir int, name string) error {
	var st unix.Stat_t
	if err := unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	kind := st.Mode & unix.S_IFMT
	isEmptyFile := kind == unix.S_IFREG && st.Size == 0
	if kind == unix.S_IFLNK || isEmptyFile {
		return unix.Unlinkat(dir, name, 0)
	}
	if err := unix.Unlinkat(dir, name, unix.AT_REMOVEDIR); err == nil {
		return nil
	}
	return unix.Renameat(dir, name, dir, "moved-aside-"+rand.Text())
}

// makeSymlink creates or replaces a symlink in the view. It does nothing in a directory of the host.
func (v *view) makeSymlink(path, target string) error {
	if v.mountAbove(path).shows == hostFiles {
		return nil
	}
	dir, err := v.makeMountpoint(filepath.Dir(path), unix.S_IFDIR)
	if err != nil {
		return pathError("make the folder of", path, err)
	}
	defer closeAll(dir)
	name := filepath.Base(path)
	for range maxTries {
		err = unix.Symlinkat(target, dir, name)
		if err != unix.EEXIST {
			break
		}
		if readlinkAt(dir, name) == target {
			return nil
		}
		if err := moveAside(dir, name); err != nil {
			return pathError("replace", path, err)
		}
	}
	return pathError("make a symlink at", path, err)
}

// readlinkAt returns a symlink's target, or "" if name is not a symlink.
func readlinkAt(dir int, name string) string {
	buffer := make([]byte, unix.PathMax)
	n, _ := unix.Readlinkat(dir, name, buffer)
	return string(buffer[:max(n, 0)])
}
