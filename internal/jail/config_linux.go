package jail

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// Config says what to run, and what to keep from it.
type Config struct {
	// Root is absolute, with symlinks resolved. The FUSE mount appears at this very path.
	Root string
	// Dir is the command's working directory. It is absolute, and must exist in the view.
	Dir string
	// Argv[0] is looked up in the view, on the PATH of Env.
	Argv, Env []string
	// Umask is the command's umask.
	Umask int
	// Timeout, if not 0, is when the command gets SIGTERM. Whatever is left a little later is killed.
	Timeout time.Duration
	// Grants are all that the command sees outside Root. Each has a path of its own.
	// One on a path in Hide has no effect, unless it is Private.
	Grants []Grant
	// Hide lists host files and folders that no grant may show. One that is absent when Run is
	// called is skipped, as is one inside Root, which is the policy's to hide.
	Hide []string
	// Devices are further nodes of the host's /dev, or symlinks to them.
	Devices []string
	Network NetworkMode
	// ServeNetwork is called with an OwnNetwork before the command starts. It must not block.
	ServeNetwork func(*Network) error
}

// NetworkMode says which network the command has.
type NetworkMode uint8

const (
	// HostNetwork is the host's own.
	HostNetwork NetworkMode = iota
	// NoNetwork is only a loopback.
	NoNetwork
	// OwnNetwork is a network namespace whose every way out leads to the server.
	OwnNetwork
)

func (c Config) check() error {
	if len(c.Argv) == 0 {
		return errors.New("no command to run: name one after --")
	}
	if !filepath.IsAbs(c.Dir) {
		return fmt.Errorf("the working directory %s is not an absolute path", quote.Single(c.Dir))
	}
	return checkRoot(c.Root)
}

// fuseMounts returns the number of FUSE mounts: one for the root, and one for each Served grant.
func (c Config) fuseMounts() int {
	count := 1
	for _, g := range c.Grants {
		if g.Access == Served {
			count++
		}
	}
	return count
}

func checkRoot(root string) error {
	resolved, err := filepath.EvalSymlinks(root)
	if err != nil {
		return fmt.Errorf("cannot use the root: %w", err)
	}
	if !filepath.IsAbs(root) || resolved != root {
		return fmt.Errorf("the root %s is not an absolute path with symlinks resolved", quote.Single(root))
	}
	if root == "/" || kernelPath(root) {
		return fmt.Errorf("the root cannot be %s, where the sandbox needs mounts of its own: name a project's folder with --root", quote.Single(root))
	}
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return fmt.Errorf("the root %s is not a folder: name one with --root", quote.Single(root))
	}
	return nil
}
