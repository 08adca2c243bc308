package mountplan

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/guard/secrets"
	"github.com/sandboxfs/sandboxfs/internal/home"
)

var (
	programFolders = []string{"bin", "sbin", "shims", "condabin"}
	libraryFolders = []string{"lib", "lib64", "libexec"}
	// toolchainMarks are names that only a toolchain has at its top: conda, Python, Go, Homebrew, nvm, Android.
	toolchainMarks = []string{"conda-meta", "pyvenv.cfg", "go.env", "Cellar", "nvm.sh", "build-tools"}
	// managerMarks are the folders in which version managers keep their toolchains.
	managerMarks = []string{"versions", "installs", "toolchains", "candidates"}
	// javaMarks stand beside lib in a JDK and in Maven.
	javaMarks = []string{"release", "jmods", "boot"}
)

// isInstallation tells a toolchain or a version manager, which is shown whole, from a folder that merely has a bin and a lib.
func isInstallation(dir string) bool {
	return holdsAny(dir, toolchainMarks...) ||
		holdsAny(dir, managerMarks...) && holdsAny(dir, programFolders...) ||
		holdsAny(dir, javaMarks...) && holdsAny(dir, libraryFolders...) && !isProject(dir)
}

func isProject(dir string) bool { return holdsAny(dir, ".git", ".env") }

// installedSettings are where tools save settings in an installation, or in each one that a manager keeps.
var installedSettings = []string{
	"etc/npmrc", "versions/node/*/etc/npmrc", "installs/node*/*/etc/npmrc",
	"pip.conf", "versions/*/pip.conf", "envs/*/pip.conf",
	"condarc", "conda-meta/state", "envs/*/conda-meta/state",
}

// maxProjectEntries bounds the search for credentials in a project that is shown because it holds a program.
const maxProjectEntries = 20_000

// hideCredentialsIn hides what may hold its owner's credentials in a folder that is shown unasked.
func (p *planner) hideCredentialsIn(dir string) {
	searchesDeep := holdsAny(dir, ".git") && !isInstallation(dir)
	seen := 0
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		seen++
		switch {
		case err != nil || path == dir:
			return nil // what cannot be listed here cannot be listed inside
		case entry.Name() == ".git" || entry.Type().IsRegular() && isCredentialFile(path) && !isProgram(path):
			p.Hide = append(p.Hide, path)
		case searchesDeep && seen < maxProjectEntries && entry.Name() != "node_modules" && entry.Name() != ".venv":
			return nil
		}
		if entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	if !isInstallation(dir) {
		return
	}
	for _, pattern := range installedSettings {
		matches, _ := filepath.Glob(filepath.Join(escapeGlob(dir), pattern)) // the patterns are well formed
		for _, path := range matches {
			if text, _ := home.ReadHostFile(path); secrets.HoldsCredential(string(text)) {
				p.Hide = append(p.Hide, path)
			}
		}
	}
}

func isCredentialFile(path string) bool {
	name := filepath.Base(path)
	if filepath.Ext(name) == ".pem" {
		return holdsPrivateKey(path) // most are certificates
	}
	stem := strings.TrimSuffix(name, filepath.Ext(name))
	return matchesAny(name, []string{".env*", "*.env", ".*rc", "*.key", "id_rsa", "id_ecdsa", "id_ed25519"}) ||
		slices.Contains([]string{"", ".json", ".toml", ".yml", ".yaml", ".txt"}, filepath.Ext(name)) && secrets.IsCredentialName(stem)
}

func holdsPrivateKey(path string) bool {
	text, _ := home.ReadHostFile(path) // a folder holds none itself
	return strings.Contains(string(text), "PRIVATE KEY-----")
}

var (
	// moduleExtensions leave out shell scripts, in which people keep their tokens.
	moduleExtensions = []string{".js", ".cjs", ".mjs", ".ts", ".py", ".rb", ".jar"}
	packageManifests = []string{"package.json", "pyproject.toml"}
	packageFolders   = []string{"node_modules", ".venv", "dist", "lib", "src"}
)

// addCodeAround shows what a script that is not installed may import: the modules beside it, and the code of its package.
func (in installations) addCodeAround(script string) {
	if slices.Contains(moduleExtensions, filepath.Ext(script)) {
		in.addModulesIn(filepath.Dir(script))
	}
	for child := script; !in.isSharedFolder(filepath.Dir(child)); child = filepath.Dir(child) {
		dir := filepath.Dir(child)
		if !holdsAny(dir, packageManifests...) {
			continue
		}
		in.want(child)
		in.addModulesIn(dir)
		for _, name := range slices.Concat(packageManifests, packageFolders) {
			in.want(filepath.Join(dir, name))
		}
		return
	}
}

// maxModules bounds the mounts that one folder's modules take.
const maxModules = 100

func (in installations) addModulesIn(dir string) {
	if in.isSharedFolder(dir) {
		return
	}
	entries, _ := os.ReadDir(dir) // the script is shown all the same
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		name := entry.Name()
		return !entry.Type().IsRegular() || !slices.Contains(moduleExtensions, filepath.Ext(name)) || secrets.IsCredentialName(name)
	})
	for _, entry := range entries[:min(len(entries), maxModules)] {
		in.want(filepath.Join(dir, entry.Name()))
	}
}
