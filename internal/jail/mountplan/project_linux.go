package mountplan

import (
	"errors"
	"fmt"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/home"
)

// addProjectSettings copies the agent's settings files in the root that the profile marks as private. The agent works on the copies.
func (p *planner) addProjectSettings() {
	if len(p.Profile.Project.Private) == 0 {
		return
	}
	copies := p.copiesFor(copySet{p.Store.Held(), p.Profile.Name})
	for _, name := range p.Profile.Project.Private {
		text, err := readWithoutSymlinks(filepath.Join(p.Root, name))
		switch {
		case err == nil:
			copies[name] = text
		case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENOTDIR), errors.Is(err, unix.ELOOP):
			// A file behind a symlink has no copy. The session locks it instead.
		default:
			p.Warn(fmt.Sprintf("%s is left out of the sandbox: %v; mend or remove it", quote.Single(name), err))
		}
	}
}

// readWithoutSymlinks returns ELOOP if there is a symlink anywhere in path.
func readWithoutSymlinks(path string) ([]byte, error) {
	how := &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	fd, err := unix.Openat2(unix.AT_FDCWD, path, how)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd) //nolint:errcheck // only a path
	return home.ReadHostFile(fmt.Sprint("/proc/self/fd/", fd))
}
