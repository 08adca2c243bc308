package autorun

// This file judges an index that the sandbox has written. git on the host writes to each path in it at git restore,
// and stores the content of each at git commit -a, where the sandbox could then read it.

import (
	"bytes"
	"io"
	"path"
	"path/filepath"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/hold"
)

// IsIndex reports whether a path has the name of an index, or of the shared part of a split one.
func IsIndex(file string) bool { return isIndexName(path.Base(file)) }

func isIndexName(name string) bool { return name == "index" || strings.HasPrefix(name, "sharedindex.") }

// MayBecomeIndex reports whether a file of the host's can be renamed to an index as it is. That spares most git commands a private copy.
func (f *Finder) MayBecomeIndex(source, index string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.refresh()
	held := f.find(index, File, f.isGitDir)
	if held == nil || held.gitDir != path.Dir(index) || !IsIndex(index) || f.mayStillChange(source) {
		return false
	}
	file, _, err := f.host.tree.OpenContent(source)
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // only read
	return f.isHarmlessIndex(held.gitDir, file)
}

func (f *Finder) isHarmlessIndex(gitDir string, content io.Reader) bool {
	index, secrets := f.readIndex(gitDir, content)
	return index != nil && len(secrets) == 0
}

// harmlessIndex gives the index that the host may have in place of wanted: one that tells git to leave the host's secrets alone.
func (f *Finder) harmlessIndex(gitDir string, current, wanted hold.Version) (result hold.Version, isWhole bool) {
	index, secrets := f.readIndex(gitDir, bytes.NewReader(wanted.Data))
	if index == nil || index.IsSplit() && len(secrets) > 0 {
		return current, false
	}
	if len(secrets) > 0 {
		wanted.Data = index.Skipping(secrets)
	}
	return wanted, true
}

// readIndex gives nil if content is no safe index. secrets are its paths at which the host has a file that the sandbox
// has not been shown, and that git on the host does not read already.
func (f *Finder) readIndex(gitDir string, content io.Reader) (index *gitrepo.IndexFile, secrets map[string]bool) {
	gitDir = f.host.absolute(gitDir)
	settings := map[string]string{}
	entries, _ := gitrepo.ParseConfig(f.host.read(f.host.commonDirOf(gitDir), "config")) // git stops at a damaged one
	for _, e := range entries {
		settings[e.Name()] = e.Value
	}
	index = gitrepo.ReadSafeIndex(content, settings[objectFormatKey])
	if index == nil {
		return nil, nil
	}
	top := f.workTreeOf(gitDir, settings["core.worktree"])
	secrets = map[string]bool{}
	for _, name := range index.Exposes(f.indexOf(gitDir)) {
		if f.options.IsUnseen(filepath.Join(top, name)) {
			secrets[name] = true
		}
	}
	return index, secrets
}

// workTreeOf gives the top of the work tree that a git directory's index describes. configured is its core.worktree.
func (f *Finder) workTreeOf(gitDir, configured string) string {
	if pointer := f.host.read(gitDir, "gitdir"); pointer != nil && filepath.Base(filepath.Dir(gitDir)) == "worktrees" {
		return filepath.Dir(f.host.real(gitDir, strings.TrimSpace(string(pointer))))
	}
	if configured != "" {
		return f.host.real(gitDir, configured)
	}
	return filepath.Dir(gitDir)
}
