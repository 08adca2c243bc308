package mountplan

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/guard/secrets"
	"github.com/sandboxfs/sandboxfs/internal/home"
	"github.com/sandboxfs/sandboxfs/internal/home/toolconfig"
	"github.com/sandboxfs/sandboxfs/internal/standin"
	"github.com/sandboxfs/sandboxfs/policy"
)

// gitFileKeys name a plain file that git needs.
var gitFileKeys = []string{"core.attributesfile", "commit.template", "gpg.allowedsignersfile", "blame.ignorerevsfile"}

// addGitSettings copies git's global settings, and the files that they name.
func (p *planner) addGitSettings() {
	files := []string{p.inConfig("git/config"), p.inHome(".gitconfig")}
	if chosen := os.Getenv("GIT_CONFIG_GLOBAL"); chosen != "" {
		files = []string{chosen}
	}
	var inForce []gitrepo.ConfigEntry
	for _, file := range files {
		inForce = append(inForce, p.copyGitConfig(file, 0)...)
	}
	p.copyIgnoreFile(p.inConfig("git/ignore"))
	p.copySettings(settingsSet, p.inConfig("git/attributes"), withoutCredential)
	for _, e := range inForce {
		if e.Section == "url" || e.Section == "http" || e.Section == "credential" {
			p.OwnHosts.AddSite(e.Subsection)
			p.noteSites(e.Value)
		}
		named := expandPath(e.Value, p.Root, p.home)
		if e.Name() == "http.sslcainfo" {
			p.gitAuthorities = append(p.gitAuthorities, named)
		}
		switch {
		case e.Name() == "core.excludesfile":
			p.copyIgnoreFile(named)
		case slices.Contains(gitFileKeys, e.Name()):
			p.copySettings(settingsSet, named, withoutCredential)
		case e.Name() == "core.hookspath" || e.Name() == "http.sslcainfo":
			if path := p.grantable(named); path != "" && !p.isSharedFolder(path) {
				p.grantInstallation(path)
				p.named = append(p.named, named)
			}
		}
	}
	p.noticeSigning(append(inForce, p.repositorySettings()...))
}

// copyIgnoreFile copies a global ignore file, with the names of the project's files of stand-ins added.
// git may not start to track one of those, so git add -A would otherwise fail.
func (p *planner) copyIgnoreFile(named string) {
	var names []byte
	for _, dir := range slices.Compact([]string{p.Root, p.Dir}) {
		entries, _ := os.ReadDir(dir) // without the names, the refusal says what to do
		for _, entry := range entries {
			if name := entry.Name(); entry.Type().IsRegular() && getsStandIns(dir, name) {
				names = append(names, "\n"+escapeGlob(name)...)
			}
		}
	}
	if names != nil && !exists(named) && filepath.IsAbs(named) {
		p.addCopy(settingsSet, p.inView(named), names)
	}
	p.copySettings(settingsSet, named, func(text []byte) ([]byte, error) { return withoutCredential(slices.Concat(text, names)) })
}

func getsStandIns(dir, name string) bool {
	if name != ".npmrc" {
		return standin.IsDotenv(name) && guard.IsDefaultCredential(name) && !strings.Contains(name, "\n")
	}
	text, _ := home.ReadHostFile(filepath.Join(dir, name)) // what cannot be read has no login
	masked, _ := standin.MaskNpmrc(name, text)
	return !bytes.Equal(masked, text)
}

// copyGitConfig copies a config file and all that it includes, and returns the entries that apply to the root.
func (p *planner) copyGitConfig(named string, depth int) (inForce []gitrepo.ConfigEntry) {
	var entries []gitrepo.ConfigEntry
	p.copySettings(settingsSet, named, func(text []byte) (_ []byte, err error) {
		entries, err = gitrepo.ParseConfig(text)
		return toolconfig.CleanGit(entries), err
	})
	for _, e := range entries {
		inForce = append(inForce, e)
		isInclude := e.Key == "path" && (e.Section == "include" || e.Section == "includeif")
		if !isInclude || depth == maxIncludeDepth {
			continue
		}
		included := p.copyGitConfig(expandPath(e.Value, filepath.Dir(named), p.home), depth+1)
		if p.mayInclude(e.Subsection) {
			inForce = append(inForce, included...)
		}
	}
	return inForce
}

// mayInclude reports whether an includeIf condition applies to the root. It evaluates only "gitdir:", and assumes that any other is true.
func (p *planner) mayInclude(condition string) bool {
	pattern, onPath := strings.CutPrefix(condition, "gitdir:")
	if !onPath {
		return true
	}
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	matched, _ := doublestar.Match(expandPath(pattern, "/**", hostpath.RealPath(p.home)), filepath.Join(p.Root, ".git"))
	return matched
}

func withoutCredential(text []byte) ([]byte, error) {
	if secrets.HoldsKnownToken(text) {
		return nil, errors.New("it holds a credential")
	}
	return text, nil
}

// repositorySettings reads the git config of the root's repository. An agent can write that file, so nothing may be granted for it.
func (p *planner) repositorySettings() []gitrepo.ConfigEntry {
	gitDir := filepath.Join(p.Root, ".git")
	if p.Git != nil {
		gitDir = p.Git.Path
	}
	p.GitConfig, _ = home.ReadHostFile(filepath.Join(gitDir, "config"))
	entries, _ := gitrepo.ParseConfig(p.GitConfig) // git reports its own mistakes
	return entries
}

// noticeSigning tells the user if git is set to sign while the signing agent is not shared, since commits will then fail.
func (p *planner) noticeSigning(entries []gitrepo.ConfigEntry) {
	last := map[string]gitrepo.ConfigEntry{}
	for _, e := range entries {
		last[e.Name()] = e
	}
	agent := policy.GPGAgent
	if cmp.Or(last["gpg.format"].Value, "openpgp") == "ssh" {
		agent = policy.SSHAgent
	}
	signs := last["commit.gpgsign"].IsTrue() || last["tag.gpgsign"].IsTrue()
	if signs && !slices.Contains(p.Jail.Share, agent) {
		p.Notice("git is set to sign, which fails inside as your keys are out of reach; add --share " + agent)
	}
}
