package mountplan

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/jail"
)

// addSymlinks lets each grant be found by the name that the host has for it, such as /bin for /usr/bin.
func (p *planner) addSymlinks() error {
	if dir := os.Getenv("PWD"); filepath.IsAbs(dir) && hostpath.Within(hostpath.RealPath(dir), p.Root) {
		p.named = append(p.named, dir)
	}
	// Shorter paths come first, since a longer one may run through their symlinks.
	slices.Sort(p.named)
	followed := map[string]bool{}
	for _, named := range slices.Compact(p.named) {
		p.addSymlinksTo(filepath.Clean(named), followed)
	}
	return nil
}

// addSymlinksTo makes the host's path named lead to the same file in the view. It walks the path on the host and in the view together.
// Where they differ, it adds a symlink, but only once the host's side has reached something that the view shows whole.
// A symlink to a partly shown directory, such as a ~/.cache on another disk, would replace a writable directory.
func (p *planner) addSymlinksTo(named string, followed map[string]bool) {
	if followed[named] || hostpath.RealPath(named) == named {
		return
	}
	followed[named] = true
	onHost := "/"
	inView := "/"
	for name := range strings.SplitSeq(named[1:], "/") {
		onHost = hostpath.RealPath(filepath.Join(onHost, name))
		inView = filepath.Join(inView, name)
		g, isGranted := p.grantAt(inView)
		switch {
		case hostpath.Within(inView, p.Root):
			return
		case inView == onHost:
			// The two sides agree so far.
		case isGranted && g.Access == jail.Symlink:
			inView = g.Content
		case isGranted && g.Access.ShowsHost() && isSymlink(inView):
			p.addSymlinksTo(linkTarget(inView), followed)
			inView = onHost
		case p.isShownWhole(onHost) && !p.holdsGrant(inView):
			p.add(jail.Grant{Path: inView, Access: jail.Symlink, Content: onHost})
			inView = onHost
		}
	}
}

// isShownWhole reports whether the view has path in full, and not just as a parent of other mounts.
func (p *planner) isShownWhole(path string) bool {
	g, ok := p.grantAt(path)
	if hostpath.Within(path, p.Root) {
		return true
	}
	return ok && (g.Access.ShowsHost() || g.Path == path)
}

// holdsGrant reports whether the view needs a real folder or file at path.
func (p *planner) holdsGrant(path string) bool {
	return path == "/var/run" || slices.Contains(jail.ScratchFolders(), path) ||
		slices.ContainsFunc(p.Grants, func(g jail.Grant) bool { return hostpath.Within(g.Path, path) })
}
