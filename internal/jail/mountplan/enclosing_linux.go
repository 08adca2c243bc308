package mountplan

import (
	"fmt"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/home"
	"github.com/sandboxfs/sandboxfs/internal/home/toolconfig"
	"github.com/sandboxfs/sandboxfs/internal/jail"
)

// addEnclosingRepository shows, read-only, the git directory of the repository of which the root is
// a subfolder or a submodule. The root's own .git file is not followed, since an agent may have written it.
func (p *planner) addEnclosingRepository() {
	dotGit := filepath.Join(p.Root, ".git")
	if w, _ := gitrepo.LinkedWorktree(p.Root); w != nil || isFolder(dotGit) {
		return
	}
	isSubfolder := !exists(dotGit)
	// Stop before the home: a repository there holds dotfiles, not a project.
	for top := filepath.Dir(p.Root); !hostpath.Within(hostpath.RealPath(p.home), top); top = filepath.Dir(top) {
		if !exists(filepath.Join(top, ".git")) {
			continue
		}
		p.showGitDirectory(filepath.Join(top, ".git"))
		if w, _ := gitrepo.LinkedWorktree(top); w != nil {
			p.showGitDirectory(w.Common)
		}
		if isSubfolder && !p.showsHost(top) {
			p.narrowRepository(top)
		}
		// A submodule's git directory is in that of the outermost repository.
		if isFolder(filepath.Join(top, ".git")) {
			return
		}
		isSubfolder = false
	}
}

// narrowRepository makes git's answers about the root right, although the rest of the work tree is absent.
func (p *planner) narrowRepository(top string) {
	for dir := filepath.Dir(p.Root); hostpath.Within(dir, top); dir = filepath.Dir(dir) {
		p.showExactly(filepath.Join(dir, ".gitignore"))
		p.showExactly(filepath.Join(dir, ".gitattributes"))
	}
	path, index, err := gitrepo.NarrowIndex(top, p.Root)
	if err == nil && p.grantable(path) == path && !p.has(path, jail.Private) {
		p.add(jail.Grant{Path: path, Access: jail.Fixed, Content: string(index)})
	}
	p.Notice(fmt.Sprintf("the root is only part of a repository, so git cannot commit, and the rest can be read only from git's history; "+
		"for all of it, add --root %s", quote.Single(top)))
}

// showGitDirectory shows a git directory read-only, with the credentials removed from its config.
func (p *planner) showGitDirectory(dir string) {
	if p.showsHost(dir) {
		return
	}
	p.showExactly(dir)
	config := filepath.Join(dir, "config")
	if text, err := readWithoutSymlinks(config); err == nil && p.showsHost(dir) {
		entries, _ := gitrepo.ParseConfig(text) // git could not use what follows a syntax error either
		p.add(jail.Grant{Path: config, Access: jail.Fixed, Content: string(toolconfig.CleanGit(entries))})
	}
}

// showExactly shows a path, read-only, unless there is a symlink on the way.
func (p *planner) showExactly(path string) {
	if p.grantable(path) == path && !p.showsHost(path) {
		p.add(jail.Grant{Path: path, Access: jail.Readable})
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
