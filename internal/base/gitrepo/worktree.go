package gitrepo

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// Worktree is a linked worktree, whose own state is in Common/worktrees/Name.
type Worktree struct{ Common, Name string }

// LinkedWorktree returns the linked worktree whose top is root, or nil if root is not one. root must have its symlinks
// resolved. Anyone may have written root's .git file, so it is an error unless the repository also points back to root.
func LinkedWorktree(root string) (*Worktree, error) {
	dotGit := filepath.Join(root, ".git")
	named, notGit := gitDir(dotGit)
	if notGit != nil || named == dotGit || filepath.Base(filepath.Dir(named)) != "worktrees" {
		return nil, nil
	}
	own, err := filepath.EvalSymlinks(named)
	if err != nil {
		return nil, fmt.Errorf(".git names %s, which cannot be found", quote.Single(named))
	}
	w := &Worktree{filepath.Dir(filepath.Dir(own)), filepath.Base(own)}
	if back := readPathFile(own, "gitdir"); filepath.Base(back) != ".git" || !resolvesTo(filepath.Dir(back), root) {
		return nil, fmt.Errorf(".git names %s, which belongs to another folder", quote.Single(own))
	}
	_, err = os.Stat(filepath.Join(w.Common, "objects"))
	if err != nil || filepath.Base(filepath.Dir(own)) != "worktrees" || !resolvesTo(readPathFile(own, "commondir"), w.Common) {
		return nil, fmt.Errorf(".git names %s, which is not part of a repository", quote.Single(own))
	}
	return w, nil
}

// readPathFile returns the path that the file dir/name holds, resolved against dir, or "" if it cannot be read.
func readPathFile(dir, name string) string {
	text, _ := readRegularFile(filepath.Join(dir, name))
	path := strings.TrimRight(string(text), "\r\n")
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func resolvesTo(path, want string) bool {
	resolved, err := filepath.EvalSymlinks(path)
	return err == nil && resolved == want
}

// WorktreeFiles gives the .git file of each linked worktree of the repository whose common directory is common.
// Anyone may have written the repository's list, so a file counts only if it names this repository too.
func WorktreeFiles(common string) (files []string) {
	entries, _ := os.ReadDir(filepath.Join(common, "worktrees")) // most repositories have no such folder
	for _, e := range entries {
		dotGit := readPathFile(filepath.Join(common, "worktrees", e.Name()), "gitdir")
		if w, _ := LinkedWorktree(filepath.Dir(dotGit)); w != nil && *w == (Worktree{common, e.Name()}) {
			files = append(files, dotGit)
		}
	}
	return files
}
