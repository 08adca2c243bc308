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
	// toolchainMarkers are names that only a toolchain has at its top: conda, Python, Go, Homebrew, nvm, Android.
	toolchainMarkers = []string{"conda-meta", "pyvenv.cfg", "go.env", "Cellar", "nvm.sh", "build-tools"}
	// managerMarkers are the folders in which version managers keep their toolchains.
	managerMarkers = []string{"versions", "installs", "toolchains", "candidates"}
	// javaMarkers are names that lie next to lib in a JDK and in Maven.
	javaMarkers = []string{"release", "jmods", "boot"}
)

// isInstallation reports whether dir is a toolchain or a version manager, which is shown whole. Merely having bin and lib is not enough.
func isInstallation(dir string) bool {
	if containsAny(dir, toolchainMarkers...) {
		return true
	}
	if containsAny(dir, managerMarkers...) && containsAny(dir, programFolders...) {
		return true
	}
	return containsAny(dir, javaMarkers...) && containsAny(dir, libraryFolders...) && !isProject(dir)
}

func isProject(dir string) bool { return containsAny(dir, ".git", ".env") }

// installedSettings are where tools save settings in an installation, or in each one that a manager keeps.
var installedSettings = []string{
	"etc/npmrc", "versions/node/*/etc/npmrc", "installs/node*/*/etc/npmrc",
	"pip.conf", "versions/*/pip.conf", "envs/*/pip.conf",
	"condarc", "conda-meta/state", "envs/*/conda-meta/state",
}

// maxProjectEntries bounds the search for credentials in a project that is shown because it holds a program.
const maxProjectEntries = 20_000

// hideCredentialsIn hides the files that may hold credentials in a directory that is shown without the user naming it.
func (p *planner) hideCredentialsIn(dir string) {
	p.hideCredentialFiles(dir)
	if isInstallation(dir) {
		p.hideInstalledSettings(dir)
	}
}

// hideCredentialFiles hides .git, and files that are named like credentials. It searches subdirectories only in a git project.
func (p *planner) hideCredentialFiles(dir string) {
	searchesDeep := containsAny(dir, ".git") && !isInstallation(dir)
	seen := 0
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		seen++
		if err != nil || path == dir {
			return nil // the command cannot list an unreadable directory either
		}
		isSecret := entry.Type().IsRegular() && isCredentialFile(path) && !isProgram(path)
		holdsDependencies := entry.Name() == "node_modules" || entry.Name() == ".venv"
		switch {
		case entry.Name() == ".git" || isSecret:
			p.Hide = append(p.Hide, path)
		case searchesDeep && seen < maxProjectEntries && !holdsDependencies:
			return nil
		}
		if entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
}

// hideInstalledSettings hides each of an installation's installedSettings that holds a credential.
func (p *planner) hideInstalledSettings(dir string) {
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
	if matchesAny(name, []string{".env*", "*.env", ".*rc", "*.key", "id_rsa", "id_ecdsa", "id_ed25519"}) {
		return true
	}
	extension := filepath.Ext(name)
	isData := slices.Contains([]string{"", ".json", ".toml", ".yml", ".yaml", ".txt"}, extension)
	return isData && secrets.IsCredentialName(strings.TrimSuffix(name, extension))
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
		if !containsAny(dir, packageManifests...) {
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
