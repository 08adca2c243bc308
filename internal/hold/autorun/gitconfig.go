package autorun

import (
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/hold"
)

// git keeps adding keys that run programs, so these are allowlists. A * stands for a subsection.
var (
	// harmlessKeys may be set to anything, and removed.
	harmlessKeys = []string{
		"user.name", "user.email",
		"branch.*.merge", "branch.*.rebase", "branch.*.description", "branch.*.gh-merge-base", "branch.*.vscode-merge-base",
		"remote.*.fetch", "remote.*.tagopt", "remote.*.prune",
		"core.sparsecheckout", "core.sparsecheckoutcone", "index.sparse", "extensions.worktreeconfig",
		"pull.rebase", "pull.ff", "push.default", "push.autosetupremote",
		"submodule.active", "submodule.*.active", "lfs.repositoryformatversion",
		"core.autocrlf", "core.eol", "core.untrackedcache", "fetch.prune", "gc.auto", "merge.conflictstyle", "rerere.enabled", "rebase.autostash",
		"lfs.*.access", "lfs.*.locksverify", "remote.*.gh-resolved", "branch.*.github-pr-owner-number", "branch.*.github-pr-base-branch",
		"core.filemode", "core.symlinks", "core.ignorecase", "core.logallrefupdates", "core.precomposeunicode",
	}
	harmlessSections = []string{"color", "advice"}
	// newRepositoryKeys are what git init and git clone write besides. In a repository that was there before, they would redirect git.
	newRepositoryKeys = []string{
		"core.bare", "extensions.refstorage", "extensions.partialclone", "extensions.relativeworktrees",
		"remote.*.mirror", "remote.*.promisor", "remote.*.partialclonefilter",
	}
	// remoteNameKeys name a remote. git takes any other value for a path, and a push there runs that repository's hooks.
	remoteNameKeys = []string{"branch.*.remote", "branch.*.pushremote", "remote.pushdefault"}
)

const objectFormatKey = "extensions.objectformat"

var (
	remoteName = pattern(`^\w[\w.-]*$`)
	// secureURL matches https and ssh, and scpURL ssh's short form. plainURL matches the other protocols that run no helper.
	secureURL = pattern(`^(https|ssh)://(\w[\w.:%-]*@)?\w[^@\s]*$`)
	plainURL  = pattern(`^(http|git)://\w\S*$`)
	scpURL    = pattern(`^(\w[\w.-]*@)?\w[\w.-]*:[^:\s]\S*$`)
)

// configChange judges the keys of one change to a config file.
type configChange struct {
	*Finder
	gitDir string
	// isNewRepository says that the file did not exist when the session began.
	isNewRepository bool
	// original has the values from before the session, and wanted those that the sandbox has.
	original, wanted map[gitrepo.ConfigKey][]string
}

func patternOf(key gitrepo.ConfigKey) string {
	if key.Subsection == "" {
		return key.Name()
	}
	return key.Section + ".*." + key.Key
}

// harmlessConfig is Harmless for a git config file. It lets the harmless keys through, even while others stay held.
func (f *Finder) harmlessConfig(file string, current, wanted hold.Version) (result hold.Version, isWhole bool) {
	if len(wanted.Data) > hold.MaxConfigSize || len(current.Data) > hold.MaxConfigSize {
		return current, false
	}
	before, beforeErr := gitrepo.ReadConfig(current.Data)
	after, afterErr := gitrepo.ReadConfig(wanted.Data)
	if beforeErr != nil || afterErr != nil {
		return current, false
	}
	change := configChange{Finder: f, gitDir: path.Dir(file), original: before.Values(), wanted: after.Values()}
	original := current
	if current.Exists() {
		original = f.originalOf(file, current)
	}
	change.isNewRepository = path.Base(file) == "config" && !original.Exists()
	if config, err := gitrepo.ReadConfig(original.Data); err == nil {
		change.original = config.Values()
	}
	changed := before.ChangedKeys(after)
	passed := maps.Clone(changed)
	maps.DeleteFunc(passed, func(key gitrepo.ConfigKey, _ bool) bool { return !change.isHarmless(key) })
	change.keepRemotesDefined(before.Values(), passed)

	result = hold.Version{Kind: wanted.Kind, Mode: wanted.Mode, Data: before.With(after, passed)}
	// git init sets and clears the owner's execute bit, to see whether it can.
	const ownerExecutes, othersWrite = 0o100, 0o002
	switch {
	case original.Exists() && (current.Mode^wanted.Mode)&^ownerExecutes != 0:
		result.Mode = current.Mode
	case !original.Exists() && wanted.Mode&othersWrite != 0 && !change.isOpenToAll():
		result.Mode &^= othersWrite
	}
	isWhole = len(passed) == len(changed) && result.Mode == wanted.Mode && before.HasCommentsOf(after)
	switch {
	case isWhole && gitrepo.IsPlainConfig(wanted.Data):
		return wanted, true
	case len(passed) == 0 && !isWhole:
		return current, false
	}
	return result, isWhole
}

// isOpenToAll reports whether anyone may write to the git directory anyway, as under a umask of 0.
func (c *configChange) isOpenToAll() bool {
	attr, err := c.host.tree.Stat(c.gitDir)
	return err == nil && attr.Mode&0o002 != 0
}

func (c *configChange) isHarmless(key gitrepo.ConfigKey) bool {
	values := c.wanted[key]
	pattern := patternOf(key)
	hasControl := func(text string) bool {
		return strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' })
	}
	every := func(test func(string) bool) bool {
		return !slices.ContainsFunc(values, func(value string) bool { return !test(value) })
	}
	switch {
	case hasControl(key.Subsection) || slices.ContainsFunc(values, hasControl):
		return false
	case key.Section == "remote" && key.Subsection != "" && !remoteName().MatchString(key.Subsection):
		return false // a remote that is named like a URL takes that URL's place
	case pattern == objectFormatKey:
		return c.isNewRepository && !c.host.has(c.host.absolute(c.gitDir), "index") // git would read an index that was checked in another way
	case pattern == "core.repositoryformatversion":
		return every(func(version string) bool { return version == "0" || version == "1" })
	case slices.Equal(values, c.original[key]), slices.Contains(harmlessKeys, pattern), slices.Contains(harmlessSections, key.Section):
		return true
	case slices.Contains(remoteNameKeys, pattern):
		return true // keepRemotesDefined checks the name
	case slices.Contains(newRepositoryKeys, pattern):
		return c.isNewRepository
	case pattern == "remote.*.url":
		return c.original[key] == nil && every(func(url string) bool { return isSecureURL(url) || c.isNewRepository && c.isHarmlessSource(url) })
	case pattern == "submodule.*.url":
		return c.original[key] == nil && every(func(url string) bool { return isSecureURL(url) || c.isHarmlessSource(url) })
	case pattern == "submodule.*.update":
		return every(func(how string) bool { return slices.Contains([]string{"checkout", "rebase", "merge", "none"}, how) })
	case pattern == "core.worktree":
		return every(c.isOwnWorkTree)
	}
	return false
}

// keepRemotesDefined takes out of passed each key that would leave the host's config naming a remote that has no URL.
func (c *configChange) keepRemotesDefined(current map[gitrepo.ConfigKey][]string, passed map[gitrepo.ConfigKey]bool) {
	resulting := func(key gitrepo.ConfigKey) []string {
		if passed[key] {
			return c.wanted[key]
		}
		return current[key]
	}
	urlKey := func(remote string) gitrepo.ConfigKey {
		return gitrepo.ConfigKey{Section: "remote", Subsection: remote, Key: "url"}
	}
	remotesNamedBy := func(key gitrepo.ConfigKey) []string {
		values := resulting(key)
		switch {
		case slices.Contains(remoteNameKeys, patternOf(key)):
			return slices.DeleteFunc(slices.Clone(values), func(remote string) bool { return remote == "." })
		case key.Section == "remote" && key.Subsection != "" && values != nil:
			return []string{key.Subsection}
		}
		return nil
	}
	for key := range passed {
		if slices.ContainsFunc(remotesNamedBy(key), func(remote string) bool { return resulting(urlKey(remote)) == nil }) {
			delete(passed, key)
		}
	}
	for key := range current {
		for _, remote := range remotesNamedBy(key) {
			if resulting(urlKey(remote)) == nil {
				delete(passed, urlKey(remote))
			}
		}
	}
}

func isSecureURL(url string) bool {
	if strings.Contains(url, "://") {
		return secureURL().MatchString(url)
	}
	return scpURL().MatchString(url)
}

// isHarmlessSource reports whether a repository may have been cloned from url. One on this machine must be out of the sandbox's
// reach, or in the tree with nothing harmful in it.
func (c *configChange) isHarmlessSource(url string) bool {
	if localPath(url) == "" {
		return plainURL().MatchString(url)
	}
	source := c.host.realWithoutSymlinks("/", localPath(url))
	if !filepath.IsAbs(localPath(url)) || source == "" || hostpath.WithinAny(source, c.options.Writable) {
		return false
	}
	isWorkTree := c.host.has(source, ".git")
	inside, isInTree := c.host.inTree(source)
	if !isInTree || isWorkTree {
		return isWorkTree || c.host.has(source, head)
	}
	return c.isGitDir(inside) && !c.host.has(source, "commondir") && c.hasOnlySampleHooks(source)
}

func (c *configChange) hasOnlySampleHooks(gitDir string) bool {
	entries, _ := c.host.list(filepath.Join(gitDir, "hooks")) // there may be no such folder
	for _, e := range entries {
		if !strings.HasSuffix(e.Name(), ".sample") {
			return false
		}
	}
	return true
}

// isOwnWorkTree reports whether a value of core.worktree names a submodule's folder, whose .git file points back.
func (c *configChange) isOwnWorkTree(value string) bool {
	gitDir := c.host.absolute(c.gitDir)
	top := c.host.realWithoutSymlinks(gitDir, value)
	return top != "" && strings.Contains(gitDir, "/modules/") && c.host.gitDirOf(top) == gitDir
}
