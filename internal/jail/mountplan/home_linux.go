package mountplan

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/jail"
)

// fallbackHome is $HOME for a user whose own home cannot be mounted over, such as / in a container.
const fallbackHome = "/run/sandboxfs/home"

// movedFolders are the variables that move a part of the home elsewhere.
var movedFolders = []string{
	"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "CARGO_HOME", "GOPATH", "GRADLE_USER_HOME",
}

// homes returns $HOME, and the account's home, which ssh and Java use instead. Either stands in for the other if that is unusable.
func homes() (home, accountHome string) {
	usable := func(path string) string {
		if !filepath.IsAbs(path) || jail.Reserved(hostpath.RealPath(path)) {
			return ""
		}
		return filepath.Clean(path)
	}
	home = usable(os.Getenv("HOME"))
	if account, err := user.LookupId(strconv.Itoa(os.Geteuid())); err == nil {
		accountHome = usable(account.HomeDir)
	}
	home = cmp.Or(home, accountHome, fallbackHome)
	// A service's account often has a system folder, such as /usr/sbin, for a home.
	if accountHome == "" || ownerOf(accountHome) != os.Geteuid() {
		accountHome = home
	}
	return home, accountHome
}

// CheckRoot refuses the home, or a folder above it, as a root. root has its symlinks resolved.
func CheckRoot(root string) error {
	home, accountHome := homes()
	for _, dir := range []string{home, accountHome} {
		if !holdsFolder(root, hostpath.RealPath(dir)) {
			continue
		}
		relation := "holds your home"
		if root == hostpath.RealPath(dir) {
			relation = "is your home"
		}
		return fmt.Errorf("the root %s %s, so the command could read your keys and logins, and change the files that your shell runs; "+
			"start in a project's folder, or name one with --root", quote.Single(root), relation)
	}
	return nil
}

// holdsFolder compares inodes, so that a bind mount of a folder counts as that folder.
func holdsFolder(outer, inner string) bool {
	outerInfo, err := os.Stat(outer)
	if err != nil {
		return false
	}
	for dir := inner; ; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && os.SameFile(info, outerInfo) {
			return true
		}
		if dir == "/" {
			return false
		}
	}
}

// addHome mounts the private home at $HOME, unless the user has granted the real one. It also gives the
// account's home, and each directory that movedFolders name, a private directory.
func (p *planner) addHome() error {
	path := hostpath.RealPath(p.home)
	isGranted := slices.ContainsFunc(p.Grants, func(g jail.Grant) bool { return g.Path == path })
	needsPrivateHome := !isGranted && !p.has(path, jail.Writable)
	if needsPrivateHome && !p.add(jail.Grant{Path: path, Access: jail.Private, Source: p.Store.Home()}) {
		p.home = fallbackHome
		p.add(jail.Grant{Path: fallbackHome, Access: jail.Private, Source: p.Store.Home()})
	}
	if filepath.Clean(os.Getenv("HOME")) != p.home {
		p.variables["HOME"] = p.home
	}
	p.named = append(p.named, p.home)
	p.addPrivateFolder(p.accountHome)
	for _, variable := range movedFolders {
		if dirs := filepath.SplitList(os.Getenv(variable)); len(dirs) > 0 {
			p.addPrivateFolder(dirs[0])
		}
	}
	return nil
}

// addPrivateFolder makes a folder writable and the sandbox's own, unless it is writable already.
func (p *planner) addPrivateFolder(named string) {
	if !filepath.IsAbs(named) || p.throughRoot(named) {
		return
	}
	path := p.inView(named)
	holdsSystem := slices.ContainsFunc(p.Grants, func(g jail.Grant) bool {
		return slices.Contains(systemFolders, g.Path) && hostpath.Within(g.Path, path)
	})
	isWritable := p.has(path, jail.Private, jail.Writable, jail.Layered) || slices.Contains(jail.ScratchFolders(), path)
	if isWritable || jail.Reserved(path) || holdsSystem {
		return
	}
	p.add(jail.Grant{Path: path, Access: jail.Private, Source: p.Store.Folder(path)})
	p.named = append(p.named, named)
}

// inView returns the path in the view of a private file or directory. The host's symlinks in the home, such as
// ~/.config to a folder of dotfiles, are not in the private home.
func (p *planner) inView(named string) string {
	named = filepath.Clean(named)
	for _, home := range []string{p.home, p.accountHome} {
		if hostpath.Within(named, home) && p.has(hostpath.RealPath(home), jail.Private) {
			return filepath.Join(hostpath.RealPath(home), relative(home, named))
		}
	}
	return hostpath.RealPath(named)
}

// xdg returns the path of name in the XDG base directory that variable sets. inHome is that directory's default, relative to the home.
func (p *planner) xdg(variable, inHome, name string) string {
	if base := os.Getenv(variable); filepath.IsAbs(base) {
		return filepath.Join(base, name)
	}
	return filepath.Join(p.home, inHome, name)
}

func (p *planner) inCache(name string) string  { return p.xdg("XDG_CACHE_HOME", ".cache", name) }
func (p *planner) inConfig(name string) string { return p.xdg("XDG_CONFIG_HOME", ".config", name) }
func (p *planner) inData(name string) string   { return p.xdg("XDG_DATA_HOME", ".local/share", name) }
func (p *planner) inState(name string) string  { return p.xdg("XDG_STATE_HOME", ".local/state", name) }
func (p *planner) inHome(name string) string   { return filepath.Join(p.home, name) }

// variableOr returns a variable's value, or otherwise a default.
func variableOr(name, otherwise string) string { return cmp.Or(os.Getenv(name), otherwise) }
