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

// makeMountpoint opens a place on which a file of the given type can be mounted, and makes it if need be.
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

// openSuitable answers EEXIST if a file of the given type cannot be mounted on what has the name.
func openSuitable(dir int, name string, kind uint32) (int, error) {
	fd, err := openBeneath(dir, name)
	if err != nil {
		return 0, err
	}
	found, err := kindOf(fd)
	if err == nil && (found == unix.S_IFLNK || (found == unix.S_IFDIR) != (kind == unix.S_IFDIR)) {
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

// moveAside frees a name in one of the sandbox's own folders. What may have content is kept under another.
func moveAside(dir int, name string) error {
	var st unix.Stat_t
	err := unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW)
	switch {
	case err != nil:
	case st.Mode&unix.S_IFMT == unix.S_IFLNK || st.Mode&unix.S_IFMT == unix.S_IFREG && st.Size == 0:
		err = unix.Unlinkat(dir, name, 0)
	case unix.Unlinkat(dir, name, unix.AT_REMOVEDIR) != nil:
		err = unix.Renameat(dir, name, dir, "moved-aside-"+rand.Text())
	}
	if err == unix.ENOENT {
		return nil
	}
	return err
}

// makeSymlink leaves the host's own folders as they are.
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

// readlinkAt gives "" for what is no symlink.
func readlinkAt(dir int, name string) string {
	buffer := make([]byte, unix.PathMax)
	n, _ := unix.Readlinkat(dir, name, buffer)
	return string(buffer[:max(n, 0)])
}
