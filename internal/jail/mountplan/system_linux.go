package mountplan

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/home"
	"github.com/sandboxfs/sandboxfs/internal/jail"
)

var (
	// systemFolders hold programs, and the data that those need in order to start.
	systemFolders = []string{
		"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/sys", "/nix/store", "/gnu/store", "/snap",
		"/var/cache/fontconfig", "/var/cache/man", "/var/lib/alternatives", "/var/lib/ca-certificates", "/var/lib/dpkg",
		"/var/lib/pacman", "/var/lib/rpm", "/var/lib/sss/mc", "/var/lib/sss/pipes", "/var/lib/texmf",
	}
	// settingsFolders hold the machine's secrets as well as its settings, so only their world-readable files are shown.
	settingsFolders = []string{"/etc", "/usr/local/etc"}
)

const (
	addOnFolder   = "/opt"
	sshConfigFile = "/etc/ssh/ssh_config"
	// maxIncludeDepth is git's own limit, and is more than ssh's settings need.
	maxIncludeDepth = 10
)

func (p *planner) addSystem() error {
	for _, named := range systemFolders {
		if !isFolder(named) {
			continue
		}
		if path := hostpath.RealPath(named); !p.showsHost(path) && !hostpath.WithinAny(path, p.hidden) {
			p.add(jail.Grant{Path: path, Access: jail.Readable})
		}
		p.named = append(p.named, named)
	}
	for _, named := range slices.Concat(settingsFolders, addOns()) {
		path := p.grantable(named)
		if path != "" && !p.has(path, jail.Writable) && !p.holdsRootOrHome(path) {
			p.add(jail.Grant{Path: path, Access: jail.Readable, Public: true})
			p.named = append(p.named, named)
		}
	}
	p.copySSHConfig(sshConfigFile, 0)
	return nil
}

// holdsRootOrHome reports whether path is in /opt and contains the root or the home. Such a directory is not an installed package.
func (p *planner) holdsRootOrHome(path string) bool {
	return hostpath.Within(path, hostpath.RealPath(addOnFolder)) && (hostpath.Within(p.Root, path) || hostpath.Within(hostpath.RealPath(p.home), path))
}

// addOns returns the packages that root has installed in /opt. Projects are often deployed there too, and are left out.
func addOns() (dirs []string) {
	entries, _ := os.ReadDir(addOnFolder) // a machine need not have it
	for _, entry := range entries {
		dir := filepath.Join(addOnFolder, entry.Name())
		if ownerOf(dir) == ownerOf("/usr") && isFolder(dir) && !containsAny(dir, ".git", ".env") {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// ownerOf returns the uid that owns path, or -1 if stat fails.
func ownerOf(path string) int {
	var st syscall.Stat_t
	if syscall.Stat(path, &st) != nil {
		return -1
	}
	return int(st.Uid)
}

// copySSHConfig replaces one of ssh's settings files, and those that it includes, with the user's own copies.
// ssh refuses an included file unless root or the user owns it, and in the sandbox root's files seem to be nobody's.
func (p *planner) copySSHConfig(named string, depth int) {
	path := p.grantable(named)
	info, err := os.Stat(path)
	if err != nil {
		return
	}
	isWorldReadable := info.Mode().Perm()&syscall.S_IROTH != 0
	if !isWorldReadable || !p.has(path, jail.Readable) || depth > maxIncludeDepth {
		return
	}
	text, err := home.ReadHostFile(path)
	if err != nil {
		return
	}
	added := p.add(jail.Grant{Path: path, Access: jail.Fixed, Content: string(text)})
	if !added {
		return
	}
	for _, included := range sshIncludes(text, filepath.Dir(sshConfigFile), p.accountHome) {
		p.copySSHConfig(included, depth+1)
	}
}

// sshIncludes returns the files that the Include lines in text name. A relative one lies in dir.
func sshIncludes(text []byte, dir, home string) (files []string) {
	for line := range strings.Lines(string(text)) {
		words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n=\"", r) })
		if len(words) == 0 || !strings.EqualFold(words[0], "Include") {
			continue
		}
		for _, pattern := range words[1:] {
			matches, _ := filepath.Glob(expandPath(pattern, dir, home)) // a bad pattern matches nothing
			files = append(files, matches...)
		}
	}
	return files
}

// expandPath makes a path from a settings file absolute.
func expandPath(path, dir, home string) string {
	for _, prefix := range []string{"~/", "$HOME/", "${HOME}/"} {
		if rest, ok := strings.CutPrefix(path, prefix); ok {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
