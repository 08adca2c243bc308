package mountplan

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/jail"
)

func (p *planner) survey() (err error) {
	if p.host, err = jail.ReadHost(); err != nil {
		return err
	}
	p.home, p.accountHome = homes()
	p.credentials = p.findCredentials()
	if p.root, err = p.aliases(p.Root); err != nil {
		return err
	}
	p.own, err = p.aliases(p.Hidden...)
	return err
}

func (p *planner) aliases(paths ...string) (all []string, err error) {
	for _, path := range paths {
		aliases, err := p.host.Aliases(resolve(path))
		if err != nil {
			return nil, err
		}
		all = append(all, aliases...)
	}
	return all, nil
}

// throughRoot tells whether the way to path enters the root, where an agent decides where it leads.
func (p *planner) throughRoot(path string) bool {
	steps, end := hostpath.Resolve(path)
	return withinAny(end, p.root) || slices.ContainsFunc(steps, func(step string) bool { return withinAny(step, p.root) && isSymlink(step) })
}

// offLimits tells whether a resolved path may not be granted without being asked for.
func (p *planner) offLimits(path string) bool {
	return jail.Reserved(path) || withinAny(path, p.root) || withinAny(path, p.own) || withinAny(path, p.hidden) ||
		withinAny(path, p.credentials)
}

// grantable resolves a path that may be shown or copied without being asked for. It gives "" for any other, or an absent one.
func (p *planner) grantable(named string) string {
	if _, err := os.Stat(named); err != nil || !filepath.IsAbs(named) || p.steerable(named) {
		return ""
	}
	path := resolve(named)
	if p.offLimits(path) || withinAny(named, p.hidden) {
		return ""
	}
	return path
}

func resolve(path string) string {
	_, end := hostpath.Resolve(path)
	return end
}

// within tells whether path is dir or lies beneath it. Both are clean.
func within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && (rest == "" || rest[0] == '/' || dir == "/")
}

func withinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return within(path, dir) })
}

// relative gives a path that is within dir as seen from there.
func relative(dir, path string) string {
	name, _ := filepath.Rel(dir, path) // both are absolute
	return name
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// holdsAny tells whether dir has an entry of one of these names.
func holdsAny(dir string, names ...string) bool {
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

// isMountable tells whether the host has a mountpoint at this very path.
func isMountable(path string) bool { return exists(path) && resolve(path) == path }

// linkTarget gives the absolute path that a symlink names, or "" if path is none. path's folder is resolved.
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
