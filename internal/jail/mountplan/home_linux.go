package mountplan

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/jail"
)

// spareHome is $HOME for a user whose own cannot take a mount, such as / in a container.
const spareHome = "/run/sandboxfs/home"

// movedFolders are the variables that move a part of the home elsewhere.
var movedFolders = []string{
	"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "CARGO_HOME", "GOPATH", "GRADLE_USER_HOME",
}

// homes gives $HOME, and the account's home, which ssh and Java use instead. Either stands in for the other if that is unusable.
func homes() (home, accountHome string) {
	usable := func(path string) string {
		if !filepath.IsAbs(path) || jail.Reserved(resolve(path)) {
			return ""
		}
		return filepath.Clean(path)
	}
	home = usable(os.Getenv("HOME"))
	if account, err := user.LookupId(strconv.Itoa(os.Geteuid())); err == nil {
		accountHome = usable(account.HomeDir)
	}
	home = cmp.Or(home, accountHome, spareHome)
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
		if !holdsFolder(root, resolve(dir)) {
			continue
		}
		relation := "holds your home"
		if root == resolve(dir) {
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
	for dir := inner; err == nil; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && os.SameFile(info, outerInfo) {
			return true
		}
		if dir == "/" {
			break
		}
	}
	return false
}

func (p *planner) addHome() error {
	path := resolve(p.home)
	isGranted := slices.ContainsFunc(p.Grants, func(g jail.Grant) bool { return g.Path == path })
	if !isGranted && !p.has(path, jail.Writable) && !p.add(jail.Grant{Path: path, Access: jail.Private, Source: p.Store.Home()}) {
		p.home = spareHome
		p.add(jail.Grant{Path: spareHome, Access: jail.Private, Source: p.Store.Home()})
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
	holdsSystem := slices.ContainsFunc(p.Grants, func(g jail.Grant) bool { return slices.Contains(systemFolders, g.Path) && within(g.Path, path) })
	if p.has(path, jail.Private, jail.Writable, jail.Layered) || jail.Reserved(path) || holdsSystem || slices.Contains(jail.ScratchFolders(), path) {
		return
	}
	p.add(jail.Grant{Path: path, Access: jail.Private, Source: p.Store.Folder(path)})
	p.named = append(p.named, named)
}

// inView gives the place of a private file or folder. The host's symlinks in the home, such as
// ~/.config to a folder of dotfiles, are not in the private home.
func (p *planner) inView(named string) string {
	named = filepath.Clean(named)
	for _, home := range []string{p.home, p.accountHome} {
		if within(named, home) && p.has(resolve(home), jail.Private) {
			return filepath.Join(resolve(home), relative(home, named))
		}
	}
	return resolve(named)
}

// xdg gives a path in one of the base folders, whose default is inHome.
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

// variableOr gives a variable's value, or otherwise a default.
func variableOr(name, otherwise string) string { return cmp.Or(os.Getenv(name), otherwise) }
