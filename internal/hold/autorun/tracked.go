package autorun

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/hold"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

const maxCachedIndexes = 8

// cachedIndex is an index, and the file that it was read from. git never changes that file in place.
type cachedIndex struct {
	*gitrepo.Index
	file os.FileInfo
}

// repository is the repository whose work tree a path lies in.
type repository struct {
	gitDir string
	index  *gitrepo.Index
	// name is the path from the top of the work tree.
	name string
}

func (f *Finder) repositoryOf(file string) (repository, bool) {
	absolute := f.host.absolute(file)
	for top := filepath.Dir(absolute); ; top = filepath.Dir(top) {
		if f.host.has(top, ".git") {
			gitDir := f.host.gitDirOf(top)
			name, _ := hostpath.Relative(absolute, top)
			index := f.indexOf(gitDir)
			return repository{gitDir: gitDir, index: index, name: name}, index != nil
		}
		if top == "/" {
			return repository{}, false
		}
	}
}

// indexOf gives nil if a git directory has no index that can be read.
func (f *Finder) indexOf(gitDir string) *gitrepo.Index {
	file, err := os.Lstat(f.host.access(filepath.Join(gitDir, "index")))
	if gitDir == "" || err != nil || !file.Mode().IsRegular() {
		return nil
	}
	cached, isCached := f.indexes[gitDir]
	if isCached && os.SameFile(cached.file, file) && cached.file.ModTime().Equal(file.ModTime()) && cached.file.Size() == file.Size() {
		return cached.Index
	}
	index, err := gitrepo.ReadIndex(f.host.access(gitDir))
	if err != nil {
		return nil
	}
	if len(f.indexes) == maxCachedIndexes {
		clear(f.indexes)
	}
	f.indexes[gitDir] = cachedIndex{Index: index, file: file}
	return index
}

func (f *Finder) objectsOf(r repository) (*gitrepo.Objects, error) {
	return gitrepo.OpenObjects(f.host.access(f.host.real(f.host.commonDirOf(r.gitDir), "objects")))
}

// Tracked gives the content that git has stored for a file, if the sandbox could as well get that from git.
func (f *Finder) Tracked(file string) (content []byte, isTracked bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	r, found := f.repositoryOf(file)
	if !found {
		return nil, false
	}
	staged, found := r.index.Find(r.name)
	if !found || staged.Mode&syscall.S_IFMT != syscall.S_IFREG || staged.IsIntent() || !f.isServed(f.host.commonDirOf(r.gitDir)) {
		return nil, false
	}
	objects, err := f.objectsOf(r)
	if err != nil {
		return nil, false
	}
	defer objects.Close()
	content, err = objects.Blob(staged.Object)
	return content, err == nil
}

// isServed reports whether the sandbox may read a repository's objects.
func (f *Finder) isServed(common string) bool {
	inside, isInTree := f.host.inTree(f.host.real(common, "objects"))
	if !isInTree {
		inside = ".git/objects" // a linked worktree's git directory follows the rules for that
	}
	d := f.options.Pipeline().Decide(policy.Check{Path: vfs.Join(inside, "00/00"), Op: groups.Read})
	return d.Allowed() && (isInTree || common == f.options.GitDir)
}

// MatchesGit reports whether what git has left at a path is what its index or its objects say belongs there.
// modified is the file's time, by which the index vouches for content that a filter has changed.
func (f *Finder) MatchesGit(file string, v hold.Version, modified vfs.Time) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	r, found := f.repositoryOf(file)
	if !found {
		return false
	}
	staged, isStaged := r.index.Find(r.name)
	switch {
	case staged.IsConflict() || v.IsDir():
		return true
	case !v.Exists():
		return !isStaged || staged.IsSkipped()
	case r.index.Describes(r.name, int64(len(v.Data)), modified.Sec):
		return true
	}
	objects, err := f.objectsOf(r)
	if err != nil {
		return false
	}
	defer objects.Close()
	names := gitrepo.BlobNames(v.Data)
	return slices.ContainsFunc(names[:], objects.Has)
}

// IsStaged reports whether git's index has v at a path.
func (f *Finder) IsStaged(file string, v hold.Version) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	r, found := f.repositoryOf(file)
	if !found || v.IsDir() {
		return false
	}
	staged, isStaged := r.index.Find(r.name)
	names := gitrepo.BlobNames(v.Data)
	return isStaged == v.Exists() && (!isStaged || staged.IsConflict() || slices.Contains(names[:], staged.Object))
}
