// Package projectroot finds the root for a command that is given none, much as git finds its repository.
package projectroot

import (
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Project is a root, and where in it a command started.
type Project struct {
	// Root is absolute, with symlinks resolved.
	Root string
	// Start is relative to Root. It is "." if the root was named.
	Start string
}

// Find gives the project for the value of --root. If that is "", the root is the nearest folder at or above the working
// directory that has a policy file, or else the top of the repository, or else the working directory.
func Find(named string) (Project, error) {
	if named != "" {
		root, err := tree.Resolve("root", named)
		return Project{Root: root, Start: "."}, err
	}
	start, err := tree.Resolve("root", ".")
	if err != nil {
		return Project{}, err
	}
	dirs := Candidates(start)
	for _, marker := range []string{policy.RootFile, ".git"} {
		if i := slices.IndexFunc(dirs, func(dir string) bool { return hasMarker(dir, marker, start) }); i >= 0 {
			inside, _ := hostpath.Relative(start, dirs[i])
			return Project{Root: dirs[i], Start: inside}, nil
		}
	}
	return Project{Root: start, Start: "."}, nil
}

// Candidates gives start, and the folders above it that could be its root. They lie on its filesystem, and neither are nor hold a home.
func Candidates(start string) []string {
	homes := []string{"/", hostpath.RealPath(os.Getenv("HOME"))}
	if account, err := user.Current(); err == nil {
		homes = append(homes, hostpath.RealPath(account.HomeDir))
	}
	dirs := []string{start}
	for dir := filepath.Dir(start); ; dir = filepath.Dir(dir) {
		holdsHome := slices.ContainsFunc(homes, func(home string) bool { return hostpath.Within(home, dir) })
		if holdsHome || lstat(dir).Dev != lstat(start).Dev {
			return dirs
		}
		dirs = append(dirs, dir)
	}
}

// hasMarker passes over one that another user has put above start, as in /tmp. It would show the command all that lies beside it.
func hasMarker(dir, name, start string) bool {
	marker := lstat(filepath.Join(dir, name))
	isOwn := dir == start || marker.Uid == lstat(start).Uid || int(marker.Uid) == os.Geteuid()
	return marker.Mode != 0 && isOwn
}

// lstat gives zeros for a path that cannot be reached.
func lstat(path string) (stat syscall.Stat_t) {
	_ = syscall.Lstat(path, &stat)
	return stat
}

// Dir is the absolute path of Start.
func (p Project) Dir() string { return filepath.Join(p.Root, p.Start) }

// GitDirs gives the paths in the root, relative to it, that git changes for a commit in Start.
func (p Project) GitDirs() (dirs []string) {
	for dir := p.Start; ; dir = filepath.Dir(dir) {
		dirs = append(dirs, filepath.Join(dir, ".git"))
		// A broken worktree has no directory to allow.
		if worktree, _ := gitrepo.LinkedWorktree(filepath.Join(p.Root, dir)); worktree != nil {
			if common, isWithin := hostpath.Relative(worktree.Common, p.Root); isWithin && common != "." {
				dirs = append(dirs, common)
			}
		}
		if dir == "." {
			return dirs
		}
	}
}
