package reach

import (
	"os"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/jail"
	"github.com/sandboxfs/sandboxfs/internal/trail"
)

func (p *planner) survey() (err error) {
	if p.host, err = jail.ReadHost(); err != nil {
		return err
	}
	p.credentials = slices.DeleteFunc(jail.Credentials(), func(path string) bool { return !exists(path) })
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
	steps, end := trail.Follow(path)
	return withinAny(end, p.root) || slices.ContainsFunc(steps, func(step string) bool { return withinAny(step, p.root) && isSymlink(step) })
}

// offLimits tells whether a resolved path may not be granted without being asked for.
func (p *planner) offLimits(path string) bool {
	return jail.Reserved(path) || withinAny(path, slices.Concat(p.root, p.own, p.hidden)) ||
		slices.ContainsFunc(p.credentials, func(secret string) bool { return within(path, resolve(secret)) })
}

func resolve(path string) string {
	_, end := trail.Follow(path)
	return end
}

// within tells whether path is dir or lies beneath it. Both are clean.
func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

func withinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return within(path, dir) })
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isSymlink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}
