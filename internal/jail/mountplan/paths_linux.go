package mountplan

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/jail"
)

// inspectHost gathers the facts about the host that the later steps need.
func (p *planner) inspectHost() (err error) {
	p.host, err = jail.ReadHost()
	if err != nil {
		return err
	}
	p.home, p.accountHome = homes()
	p.credentials = p.findCredentials()
	p.root, err = p.aliases(p.Root)
	if err != nil {
		return err
	}
	p.own, err = p.aliases(p.Hidden...)
	return err
}

// aliases returns every host path at which some of paths can be seen, bind mounts included.
func (p *planner) aliases(paths ...string) (all []string, err error) {
	for _, path := range paths {
		aliases, err := p.host.Aliases(hostpath.RealPath(path))
		if err != nil {
			return nil, err
		}
		all = append(all, aliases...)
	}
	return all, nil
}

// throughRoot reports whether path ends in the root, or passes through a symlink there. An agent controls both.
func (p *planner) throughRoot(path string) bool {
	steps, end := hostpath.Resolve(path)
	isSymlinkInRoot := func(step string) bool { return hostpath.WithinAny(step, p.root) && isSymlink(step) }
	return hostpath.WithinAny(end, p.root) || slices.ContainsFunc(steps, isSymlinkInRoot)
}

// offLimits reports whether a resolved path may not be granted without being asked for.
func (p *planner) offLimits(path string) bool {
	return jail.Reserved(path) || hostpath.WithinAny(path, p.root) || hostpath.WithinAny(path, p.own) ||
		hostpath.WithinAny(path, p.hidden) || hostpath.WithinAny(path, p.credentials)
}

// grantable resolves a path that may be shown or copied without the user naming it. It returns "" if the path may not be, or does not exist.
func (p *planner) grantable(named string) string {
	if _, err := os.Stat(named); err != nil || !filepath.IsAbs(named) || p.isRedirectable(named) {
		return ""
	}
	path := hostpath.RealPath(named)
	if p.offLimits(path) || hostpath.WithinAny(named, p.hidden) {
		return ""
	}
	return path
}

// relative returns path relative to dir, which contains it.
func relative(dir, path string) string {
	name, _ := filepath.Rel(dir, path) // both are absolute
	return name
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// containsAny reports whether dir has an entry of one of these names.
func containsAny(dir string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return exists(filepath.Join(dir, name)) })
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isSymlink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}

// isMountable reports whether path can serve as a mountpoint: it exists on the host, and has no symlink in it.
func isMountable(path string) bool { return exists(path) && hostpath.RealPath(path) == path }

// linkTarget returns the absolute target of a symlink, or "" if path is not one. path's directory must have its symlinks resolved.
func linkTarget(path string) string {
	target, err := os.Readlink(path)
	switch {
	case err != nil:
		return ""
	case filepath.IsAbs(target):
		return filepath.Clean(target)
	}
	return filepath.Join(filepath.Dir(path), target)
}
