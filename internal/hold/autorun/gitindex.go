package autorun

// This file judges an index that the sandbox has written. git on the host writes to each path in it at git restore,
// and stores the content of each at git commit -a, where the sandbox could then read it.

import (
	"bytes"
	"cmp"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/hold"
)

// IsIndex reports whether a path has the name of an index, or of the shared part of a split one.
func IsIndex(file string) bool { return isIndexName(path.Base(file)) }

func isIndexName(name string) bool { return name == "index" || strings.HasPrefix(name, "sharedindex.") }

// maxGuesses bounds how often a session learns that a secret differs from an object of its own choice.
const maxGuesses = 20

// NewIndex is the verdict on a file that is to become an index.
type NewIndex struct {
	// IsHarmless says that it can be renamed as it is. That spares most git commands a private copy.
	IsHarmless bool
	// Secret is a file of the host's that it would start to track although the sandbox may not read it, or "".
	Secret string
}

// JudgeIndex is for the rename of a file of the host's to an index.
func (f *Finder) JudgeIndex(source, index string) NewIndex {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.refresh()
	held := f.find(index, File, f.isGitDir)
	if held == nil || held.gitDir != path.Dir(index) || f.mayStillChange(source) {
		return NewIndex{}
	}
	file, _, err := f.host.tree.OpenContent(source)
	if err != nil {
		return NewIndex{}
	}
	defer file.Close() //nolint:errcheck // only read
	parsed, secrets := f.readIndex(held.gitDir, file)
	if len(secrets) > 0 {
		return NewIndex{Secret: secrets[0].Path}
	}
	return NewIndex{IsHarmless: parsed != nil}
}

// isHarmlessIndex is also for the shared part of a split index, which cannot be marked, because its name is its checksum.
func (f *Finder) isHarmlessIndex(gitDir string, content []byte) bool {
	index, secrets := f.readIndex(gitDir, bytes.NewReader(content))
	return index != nil && len(secrets) == 0
}

// markSecrets gives the index that the host may have in place of wanted: one that tells git to leave the host's secrets alone.
func (f *Finder) markSecrets(gitDir string, current, wanted hold.Version) (result hold.Version, isWhole bool) {
	index, secrets := f.readIndex(gitDir, bytes.NewReader(wanted.Data))
	if index == nil {
		return current, false
	}
	paths := map[string]bool{}
	for _, secret := range secrets {
		if index.IsSplit() || secret.IsConflict() { // git ignores the marks of a conflict
			return current, false
		}
		paths[secret.Path] = true
	}
	if len(paths) > 0 {
		wanted.Data = index.MarkSkipped(paths)
	}
	return wanted, true
}

// readIndex gives nil if content is no safe index. secrets are the entries by which git on the host would start to read
// a file that the sandbox has not been shown.
func (f *Finder) readIndex(gitDir string, content io.Reader) (index *gitrepo.IndexFile, secrets []gitrepo.Staged) {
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
	earlier := cmp.Or(f.indexOf(gitDir), new(gitrepo.Index))
	for _, name := range index.Dropped(earlier) {
		if file := filepath.Join(top, name); f.options.IsUnseen(file) {
			f.wasTracked[file] = true
		}
	}
	for _, entry := range index.NewlyWatched(earlier) {
		file := filepath.Join(top, entry.Path)
		if f.options.IsUnseen(file) && !f.wasTracked[file] && !f.hasContent(file, entry.Object) {
			secrets = append(secrets, entry)
		}
	}
	return index, secrets
}

// hasContent reports whether a file of the host's equals a git object, and so is no secret.
func (f *Finder) hasContent(file, object string) bool {
	if f.wrongGuesses == maxGuesses {
		return false
	}
	names := gitrepo.BlobNames(f.host.read("/", file))
	isEqual := slices.Contains(names[:], object)
	if !isEqual {
		f.wrongGuesses++
	}
	return isEqual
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
