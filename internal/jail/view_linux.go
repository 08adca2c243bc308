package jail

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/quote"
)

// view is what init learns from the host's tree before it lays anything over it.
type view struct {
	Config
	fuse     int      // the filesystem context
	private  []string // host folders that give way to empty, writable ones
	covered  []string // host paths to hide, each folder before its contents
	devices  []device
	resolver []byte // resolv.conf, if it would be lost with a private folder
	streams  *stdio
}

// enterView builds the command's view of the machine, moves into it, and returns the command's
// standard descriptors.
func enterView(cfg Config, fuse int) (*stdio, error) {
	defer closeAll(fuse)
	v := &view{Config: cfg, fuse: fuse, streams: &stdio{0, 1, 2}}
	for _, step := range []func() error{
		v.findPrivate,
		v.findCovered,
		v.cloneDevices,
		v.readResolver,
		sealHost,
		v.streams.sealFiles,
		v.mountDev,
		v.streams.sealNull,
		mountProc,
		v.mountPrivate,
		v.restoreResolver,
		v.mountCovers,
		v.mountRoot,
	} {
		if err := step(); err != nil {
			return nil, fmt.Errorf("cannot build the sandbox: %w", err)
		}
	}
	if err := unix.Chdir(cfg.Dir); err != nil {
		return nil, fmt.Errorf("cannot enter %s in the sandbox (%w): start from a folder inside the root", quote.Single(cfg.Dir), err)
	}
	return v.streams, nil
}

func sealHost() error {
	return setAttributes("/", unix.AT_RECURSIVE, unix.MOUNT_ATTR_RDONLY|unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NODEV)
}

func (v *view) findPrivate() (err error) {
	v.private, err = resolveExisting([]string{"/run", "/tmp", "/var/run", "/var/tmp"})
	return err
}

func (v *view) mountPrivate() error {
	for _, dir := range v.private {
		// One may be a link into another, and have gone with it.
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		mode := "1777"
		if filepath.Base(dir) == "run" {
			mode = "755"
		}
		if err := mountTmpfs(dir, mode); err != nil {
			return err
		}
	}
	return v.makeNamedFolders()
}

// makeNamedFolders makes the private folders that programs expect because the environment names them.
func (v *view) makeNamedFolders() error {
	for _, name := range []string{"TMPDIR", "XDG_RUNTIME_DIR"} {
		if dir, _ := lookupEnv(v.Env, name); withinAny(filepath.Clean(dir), v.private) {
			if err := os.MkdirAll(dir, 0o700); err != nil {
				return err
			}
		}
	}
	return nil
}

func (v *view) mountCovers() error {
	replaced := slices.Concat(v.private, []string{"/dev", "/proc", v.Root})
	for _, path := range v.covered {
		if path == "/" {
			return errors.New("hiding the root or a hidden path would hide all of '/': unmount the bind mount of '/' inside it")
		}
		if withinAny(path, replaced) {
			continue
		}
		if err := cover(path, v.Root); err != nil {
			return err
		}
	}
	return nil
}

func (v *view) mountRoot() error {
	// A root in a private folder has no mountpoint yet.
	if err := os.MkdirAll(v.Root, 0o755); err != nil {
		return err
	}
	return mountFuse(v.fuse, v.Root)
}
