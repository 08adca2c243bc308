package mountplan

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/home/profile"
	"github.com/sandboxfs/sandboxfs/internal/jail"
)

var (
	// distributionFolders hold only programs and symlinks that stay within systemFolders, and are too large to search at each start.
	distributionFolders = []string{"/usr/bin", "/usr/sbin", "/bin", "/sbin"}
	// installationVariables may name an installation. The folder's layout decides whether one does.
	installationVariables = []string{"*_HOME", "*ROOT", "*_DIR", "*_PREFIX", "*_INSTALL", "VIRTUAL_ENV"}
	// libraryVariables list folders and archives of code.
	libraryVariables = []string{
		"LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "PKG_CONFIG_PATH",
		"PYTHONPATH", "NODE_PATH", "CLASSPATH", "PERL5LIB", "GEM_HOME", "GEM_PATH", "TERMINFO", "LOCALE_ARCHIVE",
	}
	// certificateVariables name the authorities that a program trusts.
	certificateVariables = []string{"*SSL_CERT_FILE", "SSL_CERT_DIR", "*_CA_BUNDLE", "*_CAINFO", "*_CA_CERT*", "*_CAFILE", "PIP_CERT", "*_ROOTS_FILE_PATH"}
	scriptExtensions     = []string{".js", ".cjs", ".mjs", ".ts", ".py", ".rb", ".sh", ".jar"}
)

// installations gathers the programs that the command can start, with what they need.
type installations struct {
	*planner
	// wanted are resolved paths to show. visited are the folders and programs that have been followed.
	wanted, visited map[string]bool
}

func (p *planner) addInstallations() error {
	in := installations{planner: p, wanted: map[string]bool{}, visited: map[string]bool{}}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		in.addProgramFolder(dir)
	}
	for _, command := range []string{p.Argv[0], profile.Program(p.Argv)} {
		in.addProgram(p.findCommand(command))
	}
	for _, script := range p.scripts {
		in.addProgram(script)
	}
	for _, path := range p.linked {
		in.want(path)
	}
	for _, entry := range p.Env {
		name, value, _ := strings.Cut(entry, "=")
		in.addVariable(name, value)
	}
	for _, path := range p.certificatesInSettings() {
		in.addCertificates(path)
	}
	in.addVersionManagers()
	// A folder sorts before its contents, which then need no grant.
	for _, path := range slices.Sorted(maps.Keys(in.wanted)) {
		p.grantInstallation(path)
	}
	return nil
}

func (p *planner) findCommand(command string) string { return FindCommand(command, p.Dir) }

// FindCommand returns the absolute path of a command that is started in dir, or "".
func FindCommand(command, dir string) string {
	if strings.Contains(command, "/") {
		return absoluteIn(dir, command)
	}
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		if path := filepath.Join(absoluteIn(dir, folder), command); isProgram(path) {
			return path
		}
	}
	return ""
}

func absoluteIn(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// SymlinkChain returns path, followed by each symlink target in turn while the last component is a symlink.
// It stops on entering root, where an agent controls the symlinks.
func SymlinkChain(path, root string) (chain []string) {
	for path != "" && len(chain) < hostpath.MaxSymlinks {
		chain = append(chain, path)
		path = filepath.Join(hostpath.RealPath(filepath.Dir(path)), filepath.Base(path))
		if hostpath.Within(path, root) {
			break
		}
		path = linkTarget(path)
	}
	return chain
}

// isProgram reports whether path is a regular file that is executable or has a script's extension.
func isProgram(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	return info.Mode().Perm()&0o111 != 0 || slices.Contains(scriptExtensions, filepath.Ext(path))
}

// want records a path to show, and returns it with symlinks resolved. It returns "" if the path may not be shown.
func (in installations) want(named string) string {
	path := in.grantable(named)
	if path == "" || in.isSharedFolder(path) {
		return ""
	}
	in.wanted[path] = true
	in.named = append(in.named, named)
	return path
}

// addProgramFolder shows a folder on PATH, its installation, and whatever its entries lead to.
func (in installations) addProgramFolder(named string) {
	dir := in.want(named)
	if dir == "" || in.visited[dir] || slices.Contains(distributionFolders, dir) {
		return
	}
	in.visited[dir] = true
	installation := in.addInstallationOf(dir)
	// The named path's own parent counts too, as in ~/.pyenv/shims where ~/.pyenv is a symlink.
	in.named = append(in.named, filepath.Dir(named))
	entries, _ := os.ReadDir(dir) // a folder that cannot be listed is shown all the same
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch {
		case entry.Type() == fs.ModeSymlink:
			// Skip a symlink within the directory, as rustup makes: the loop reaches its target anyway.
			target := linkTarget(path)
			staysInInstallation := installation != "" && hostpath.Within(target, installation)
			if filepath.Dir(target) != dir && !staysInInstallation {
				in.addProgram(path)
			}
		case entry.Type().IsRegular() && installation == "":
			in.addInterpreter(path)
		}
	}
}

// addProgram shows a program, the installation around each symlink on the way to it, and its interpreter.
func (in installations) addProgram(named string) {
	if in.visited[named] || !isProgram(named) {
		return
	}
	in.visited[named] = true
	program := in.want(named)
	if program == "" {
		return
	}
	for _, path := range SymlinkChain(named, in.Root) {
		in.named = append(in.named, path)
		dir := in.grantable(filepath.Dir(path))
		if dir == "" || in.showsHost(dir) {
			continue
		}
		installation := in.addInstallationOf(dir)
		if installation == "" && hostpath.RealPath(path) == program {
			in.addCodeAround(program)
		}
	}
	in.addInterpreter(program)
}

// addInterpreter shows the program that a script's first line names, such as a virtual environment's Python.
func (in installations) addInterpreter(script string) {
	file, err := os.Open(script)
	if err != nil {
		return
	}
	defer file.Close()         //nolint:errcheck // only read
	start := make([]byte, 256) // the kernel reads no more
	n, _ := file.Read(start)
	line, _, _ := bytes.Cut(start[:n], []byte("\n"))
	rest, isScript := bytes.CutPrefix(line, []byte("#!"))
	words := strings.Fields(string(rest))
	if !isScript || len(words) == 0 {
		return
	}
	interpreter := words[0]
	if !slices.Contains(distributionFolders, filepath.Dir(interpreter)) {
		in.addProgram(interpreter)
	}
}

// addInstallationOf shows the installation that the programs in dir belong to. If it shows that whole, it returns
// its directory, and symlinks that stay inside need not be followed. Otherwise it returns "".
func (in installations) addInstallationOf(dir string) string {
	if before, _, found := strings.Cut(dir+"/", "/node_modules/"); found {
		return in.want(before + "/node_modules")
	}
	prefix := dir
	if slices.Contains(programFolders, filepath.Base(dir)) {
		prefix = filepath.Dir(dir)
	}
	if isInstallation(prefix) && in.want(prefix) != "" {
		return prefix
	}
	// Any other prefix may hold more than programs, as ~/.local does.
	if !containsAny(prefix, libraryFolders...) {
		return ""
	}
	for _, name := range libraryFolders {
		in.want(filepath.Join(prefix, name))
	}
	if !isProject(prefix) && !in.isSharedFolder(prefix) {
		in.want(filepath.Join(prefix, "include"))
		in.want(filepath.Join(prefix, "share"))
	}
	return ""
}

// isSharedFolder reports whether dir is or contains a general-purpose directory, such as the home, ~/.cache or the root.
// Such a directory is never shown for the sake of one program. dir has its symlinks resolved.
func (p *planner) isSharedFolder(dir string) bool {
	if p.sharedFolders == nil {
		p.sharedFolders = p.findSharedFolders()
	}
	return slices.ContainsFunc(p.sharedFolders, func(shared string) bool { return hostpath.Within(shared, dir) })
}

func (p *planner) findSharedFolders() []string {
	dirs := []string{p.Root, p.home, p.accountHome, p.inCache(""), p.inConfig(""), p.inData(""), p.inState(""), p.inHome(".local/share"), p.cargoHome()}
	for _, agent := range p.Profiles {
		for _, folder := range agent.Folders {
			dir, _ := folder.Locate(p.home)
			dirs = append(dirs, dir)
		}
	}
	for i, dir := range dirs {
		dirs[i] = hostpath.RealPath(dir)
	}
	return append(dirs, jail.ScratchFolders()...)
}

// addVariable shows the libraries, certificates or installation that an environment variable names.
func (in installations) addVariable(name, value string) {
	if !strings.Contains(value, "/") {
		return
	}
	switch {
	case slices.Contains(libraryVariables, name):
		for _, path := range filepath.SplitList(value) {
			in.want(path)
		}
	case matchesAny(strings.ToUpper(name), certificateVariables):
		for _, path := range filepath.SplitList(value) {
			in.addCertificates(path)
		}
	case matchesAny(name, installationVariables):
		in.addPrefix(value)
	}
}

// addPrefix shows dir and its programs if dir is an installation. If dir only has libraries, it shows the programs with what they need.
func (in installations) addPrefix(dir string) {
	if isInstallation(dir) && in.want(dir) != "" {
		in.addProgramFolder(filepath.Join(dir, "bin"))
		return
	}
	if containsAny(dir, libraryFolders...) && !isProject(dir) && !in.isSharedFolder(hostpath.RealPath(dir)) {
		in.addProgramFolder(filepath.Join(dir, "bin"))
	}
}

// addCertificates shows a file or folder of certificates, unless the file has a private key too.
func (in installations) addCertificates(named string) {
	if in.visited[named] {
		return
	}
	in.visited[named] = true
	path := in.grantable(named)
	if path != "" && (in.showsHost(path) || !holdsPrivateKey(path)) {
		in.want(named)
	}
}

// addVersionManagers shows the toolchains that a manager keeps apart from its own program.
func (in installations) addVersionManagers() {
	for command, folder := range map[string]string{
		"rustup": variableOr("RUSTUP_HOME", in.inHome(".rustup")),
		"mise":   variableOr("MISE_DATA_DIR", in.inData("mise")),
		"asdf":   variableOr("ASDF_DATA_DIR", in.inHome(".asdf")),
		"volta":  filepath.Join(variableOr("VOLTA_HOME", in.inHome(".volta")), "tools"),
	} {
		if exists(folder) && in.findCommand(command) != "" {
			in.want(folder)
		}
	}
	if exists(variableOr("MISE_DATA_DIR", in.inData("mise"))) {
		// Skip mise's prompt to trust the project's settings. In the sandbox they can do no more than the project's code can.
		in.variables["MISE_TRUSTED_CONFIG_PATHS"] = in.Root
	}
}

// grantInstallation shows path read-only. A directory that the user owns, and that lies in a private directory of the view,
// gets an overlay instead, so that installing into it works in the sandbox and leaves the host unchanged.
func (p *planner) grantInstallation(path string) {
	if p.showsHost(path) {
		return
	}
	g := jail.Grant{Path: path, Access: jail.Readable}
	if isFolder(path) && ownerOf(path) == os.Geteuid() && p.has(path, jail.Private) {
		g = p.layered(path, path)
	}
	if p.add(g) {
		p.hideCredentialsIn(path)
	}
}
