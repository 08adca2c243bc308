package jail

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/quote"
)

// view is what init learns from the host's tree before it lays anything over it.
type view struct {
	Config
	fuse        []int // the filesystem contexts, the root's first
	credentials []string
	private     []string // host folders that give way to empty, writable ones
	covered     []string // host paths to hide, each folder before its contents
	grafts      []graft
	forgetful   []string // layered folders whose changes are only in memory, quoted
	devices     []device
	resolver    []byte // resolv.conf, if it would be lost with a private folder
	streams     *stdio
}

// enterView builds the command's view of the machine, moves into it, and returns the command's
// standard descriptors.
func enterView(p plan, fuse []int) (*stdio, error) {
	defer closeAll(fuse...)
	v := &view{Config: p.Config, credentials: p.Credentials, fuse: fuse, streams: &stdio{0, 1, 2}}
	for _, step := range []func() error{
		v.findPrivate,
		v.findCovered,
		v.cloneDevices,
		v.readResolver,
		v.makeGrafts,
		sealHost,
		v.streams.sealFiles,
		v.mountDev,
		v.streams.sealNull,
		mountProc,
		v.mountPrivate,
		v.restoreResolver,
		v.mountStack,
	} {
		if err := step(); err != nil {
			return nil, fmt.Errorf("cannot build the sandbox: %w", err)
		}
	}
	if err := unix.Chdir(v.Dir); err != nil {
		return nil, fmt.Errorf("cannot enter %s in the sandbox (%w): start from a folder inside the root", quote.Single(v.Dir), err)
	}
	if len(v.forgetful) > 0 {
		warn("changes to " + strings.Join(v.forgetful, ", ") + " are kept in memory and lost at the end, as the state directory cannot hold an overlay's layer; set XDG_STATE_HOME to a folder on a local disk")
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
