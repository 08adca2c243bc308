package autorun

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
)

// maxIncludeDepth is git's own limit.
const maxIncludeDepth = 10

// pointerTarget gives the path in the text of a .git file, or "".
func pointerTarget(text []byte) string {
	target, found := strings.CutPrefix(strings.TrimRight(string(text), "\r\n"), "gitdir: ")
	if !found {
		return ""
	}
	return target
}

// gitDirOf gives the git directory of the work tree at top, or "". Both are absolute.
func (h host) gitDirOf(top string) string {
	dotGit := h.real(top, ".git")
	if h.kind(dotGit).IsDir() {
		return dotGit
	}
	if target := pointerTarget(h.read(top, ".git")); target != "" {
		return h.real(top, target)
	}
	return ""
}

// commonDirOf gives the directory from which a git directory takes its config, its hooks and its objects.
func (h host) commonDirOf(gitDir string) string {
	return h.real(gitDir, cmp.Or(strings.TrimRight(string(h.read(gitDir, "commondir")), "\r\n"), "."))
}

// addWorkTree holds what the repository of the work tree at top leads to.
func (s *scan) addWorkTree(top string) {
	if !s.holdsGit() {
		return
	}
	reason := s.describe(filepath.Join(top, ".git")) + " leads there, so git on the host would obey it"
	gitDir := s.addSteps(top, ".git", reason)
	if !s.host.kind(gitDir).IsDir() {
		s.addTarget(top, ".git", reason)
		target := pointerTarget(s.host.read(top, ".git"))
		if target == "" {
			return
		}
		gitDir = s.addSteps(top, target, reason)
	}
	s.addGitDir(gitDir, top)
}

// addGitDir holds what a git directory leads to. top is its work tree, or "" if that is not known.
func (s *scan) addGitDir(gitDir, top string) {
	if !s.holdsGit() || gitDir == "" {
		return
	}
	reason := s.describe(gitDir) + " leads there, so git on the host would obey it"
	common := s.addSteps(gitDir, cmp.Or(strings.TrimRight(string(s.host.read(gitDir, "commondir")), "\r\n"), "."), reason)
	s.names()
	for _, dir := range slices.Compact([]string{gitDir, common}) {
		if inside, ok := s.host.inTree(dir); ok && top != "" {
			s.names().gitDirs[inside] = true
		}
		for _, name := range []string{"commondir", "config", "config.worktree", "hooks"} {
			if s.host.kind(filepath.Join(dir, name)) == fs.ModeSymlink {
				s.addTarget(dir, name, reason)
			}
		}
	}
	s.addHooks(s.host.real(common, "hooks"), reason)
	// git runs hooks, and most other programs, from the work tree's top, and from the git directory if there is none.
	workDir := cmp.Or(top, gitDir)
	for _, file := range append(userConfigFiles(), filepath.Join(common, "config"), filepath.Join(gitDir, "config.worktree")) {
		s.addConfig(file, workDir, 0)
	}
}

// addHooks holds what the symlinks in a folder of hooks lead to.
func (s *scan) addHooks(dir, reason string) {
	entries, _ := s.host.list(dir) // there may be no such folder
	for _, e := range entries {
		if e.Type() == fs.ModeSymlink {
			s.addTarget(dir, e.Name(), reason)
		}
	}
}

// userConfigFiles gives the config files that git reads for every repository.
func userConfigFiles() []string {
	files := []string{
		"/etc/gitconfig",
		expandHome("~/.gitconfig"),
		filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), expandHome("~/.config")), "git/config"),
		os.Getenv("GIT_CONFIG_SYSTEM"),
		os.Getenv("GIT_CONFIG_GLOBAL"),
	}
	return slices.DeleteFunc(files, func(file string) bool { return !filepath.IsAbs(file) })
}

// programKeys end the names of the keys whose values git runs without being asked for that program by name.
var programKeys = []string{
	"fsmonitor", "editor", "pager", "askpass", "sshcommand", "gitproxy", "alternaterefscommand", "command", "cmd", "clean", "smudge",
	"process", "textconv", "driver", "external", "helper", "program", "defaultkeycommand", "uploadpack", "receivepack", "difffilter",
	"recentobjectshook", "tunnel", "tocmd", "cccmd", "smtpserver", "path",
}

// addConfig holds what a config file names. It takes every conditional include to apply.
func (s *scan) addConfig(file, workDir string, depth int) {
	entries, _ := gitrepo.ParseConfig(s.host.read("/", file)) // git stops at a file that it cannot parse
	reason := "git's config names it, so git on the host would obey it"
	for _, e := range entries {
		value := expandHome(e.Value)
		switch {
		case value == "":
		case e.Key == "path" && (e.Section == "include" || e.Section == "includeif") && depth < maxIncludeDepth && s.visited < maxSettingsEntries:
			s.visited++
			s.addTarget(filepath.Dir(file), value, reason)
			if !filepath.IsAbs(value) {
				value = filepath.Dir(file) + "/" + value
			}
			s.addConfig(value, workDir, depth+1)
		case e.Name() == "core.hookspath" && s.host.real(workDir, value) == workDir:
			for _, hook := range hookNames {
				s.addTarget(workDir, hook, reason)
			}
		case e.Name() == "core.hookspath":
			s.addHooks(s.addTarget(workDir, value, reason), reason)
		case e.Name() == "init.templatedir":
			s.addTarget(workDir, value, reason)
		case e.Section == "remote" && (e.Key == "url" || e.Key == "pushurl") && localPath(value) != "":
			s.addSteps(workDir, localPath(value), reason) // a push there runs that repository's hooks
		case slices.Contains(programKeys, e.Key) || e.Section == "pager" || e.Section == "alias":
			s.addCommand(strings.TrimPrefix(value, "!"), []string{workDir}, reason)
		}
	}
}

// hookNames are those in githooks(5). They are needed only where core.hooksPath is the work tree itself.
var hookNames = []string{
	"applypatch-msg", "pre-applypatch", "post-applypatch", "pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg",
	"post-commit", "pre-rebase", "post-checkout", "post-merge", "pre-push", "pre-receive", "update", "proc-receive", "post-receive",
	"post-update", "reference-transaction", "push-to-checkout", "pre-auto-gc", "post-rewrite", "sendemail-validate", "post-index-change",
}

// localPath gives the path in a remote's URL, or "" if the remote is not on this machine.
func localPath(url string) string {
	if path, found := strings.CutPrefix(url, "file://"); found {
		return path
	}
	beforeSlash, _, _ := strings.Cut(url, "/")
	if strings.Contains(beforeSlash, ":") {
		return ""
	}
	return url
}
