package jail

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// A command that root starts has no capabilities, but it still owns /etc/shadow and the machine's keys.
// This file implements Grant.Public, which keeps such files from it.

// idMapHolderName is the command line of the process whose user namespace newIDMap takes.
const idMapHolderName = "sandboxfs-idmap"

// maxPublicDepth bounds the search for private files where there is no ID-mapped mount.
const maxPublicDepth = 4

// newIDMap returns a user namespace that maps no real user. Through a mount with that ID map, no process is
// any file's owner or in its group. It returns nil unless this process is root and can create the namespace.
func newIDMap() *os.File {
	if os.Geteuid() != 0 {
		return nil
	}
	const unusedID = 1<<31 - 2
	ids := []syscall.SysProcIDMap{{ContainerID: unusedID, HostID: 0, Size: 1}}
	holder, err := os.StartProcess("/proc/self/exe", []string{idMapHolderName}, &os.ProcAttr{
		Env: []string{},
		Sys: &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER, UidMappings: ids, GidMappings: ids},
	})
	if err != nil {
		return nil
	}
	// The namespace can be opened until the holder is reaped, even if it has exited.
	namespace, _ := os.Open("/proc/" + strconv.Itoa(holder.Pid) + "/ns/user")
	_ = holder.Kill()
	_, _ = holder.Wait()
	return namespace
}

// keepPublic leaves root only what any user can read in tree, a detached mount of path.
// An ID-mapped mount also holds for a file that the host makes later. Overlayfs, which is the root
// filesystem of most containers, has no such mounts, so there the private files are covered.
func (v *view) keepPublic(tree int, path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	attr := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP, Userns_fd: idMapFD}
	if err := unix.MountSetattr(tree, "", wholeTree, &attr); err == nil {
		return nil
	}
	private, err := privateFiles(path)
	v.covered = sortedSet(append(v.covered, private...))
	return err
}

// privateFiles lists the files and folders beneath dir that other users cannot read.
func privateFiles(dir string) (private []string, err error) {
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		switch {
		case unreachable(err):
			return nil
		case err != nil:
			return err
		}
		isPrivate := info.Mode().Perm()&unix.S_IROTH == 0
		if isPrivate {
			private = append(private, path)
		}
		depth := strings.Count(path[len(dir):], "/")
		if info.IsDir() && (isPrivate || depth == maxPublicDepth) {
			return fs.SkipDir
		}
		return nil
	})
	return private, err
}
