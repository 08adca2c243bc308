package mountplan

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/home"
	"github.com/sandboxfs/sandboxfs/internal/home/toolconfig"
	"github.com/sandboxfs/sandboxfs/internal/jail"
)

// cache is a package manager's folder. One that is not listed here starts empty in the private home.
type cache struct {
	// name is the name of the cache's overlay layer.
	name, path string
	// variable, if not "", is set to path. It overrides any directory that the tool's settings name.
	variable string
}

func (p *planner) caches() []cache {
	goPath, _, _ := strings.Cut(cmp.Or(p.goVariable("GOPATH"), p.inHome("go")), ":")
	gradle := variableOr("GRADLE_USER_HOME", filepath.Join(p.accountHome, ".gradle"))
	bun := variableOr("BUN_INSTALL", p.inHome(".bun"))
	return []cache{
		{"npm", cmp.Or(os.Getenv("npm_config_cache"), os.Getenv("NPM_CONFIG_CACHE"), p.inHome(".npm")), "npm_config_cache"},
		{"pip", variableOr("PIP_CACHE_DIR", p.inCache("pip")), "PIP_CACHE_DIR"},
		{"cargo-registry", filepath.Join(p.cargoHome(), "registry"), ""},
		{"cargo-git", filepath.Join(p.cargoHome(), "git"), ""},
		{"go-build", cmp.Or(p.goVariable("GOCACHE"), p.inCache("go-build")), "GOCACHE"},
		// The checksum database's cache is in pkg/sumdb, wherever the modules are.
		{"go", filepath.Join(goPath, "pkg"), ""},
		{"go-mod", cmp.Or(p.goVariable("GOMODCACHE"), filepath.Join(goPath, "pkg", "mod")), "GOMODCACHE"},
		{"pnpm", p.pnpmStore(), "pnpm_config_store_dir"},
		{"pnpm-metadata", p.inCache("pnpm"), ""},
		{"corepack", variableOr("COREPACK_HOME", p.inCache("node/corepack")), ""},
		{"yarn", variableOr("YARN_CACHE_FOLDER", p.inCache("yarn")), ""},
		{"yarn-berry", filepath.Join(variableOr("YARN_GLOBAL_FOLDER", p.inHome(".yarn/berry")), "cache"), ""},
		{"bun", variableOr("BUN_INSTALL_CACHE_DIR", filepath.Join(bun, "install", "cache")), "BUN_INSTALL_CACHE_DIR"},
		{"uv", variableOr("UV_CACHE_DIR", p.inCache("uv")), "UV_CACHE_DIR"},
		// A project's .venv links to one of these, and no symlink in the root is followed.
		{"uv-python", variableOr("UV_PYTHON_INSTALL_DIR", p.inData("uv/python")), ""},
		{"maven", filepath.Join(p.accountHome, ".m2", "repository"), ""},
		{"maven-wrapper", filepath.Join(p.accountHome, ".m2", "wrapper"), ""},
		{"gradle", filepath.Join(gradle, "caches"), ""},
		{"gradle-wrapper", filepath.Join(gradle, "wrapper"), ""},
	}
}

func (p *planner) cargoHome() string { return variableOr("CARGO_HOME", p.inHome(".cargo")) }
func (p *planner) goEnvFile() string { return variableOr("GOENV", p.inConfig("go/env")) }

// goVariable looks a variable up as go does: in the environment, and then in what go env -w has saved.
func (p *planner) goVariable(name string) string {
	return cmp.Or(os.Getenv(name), p.hostSetting(p.goEnvFile(), name))
}

// hostSetting returns a key's value in a file of KEY=VALUE lines, or "".
func (p *planner) hostSetting(file, key string) string {
	text, _ := home.ReadHostFile(p.grantable(file)) // an absent file sets nothing
	return toolconfig.Value(text, key)
}

func (p *planner) addCaches() error {
	p.variables["CARGO_HOME"] = p.cargoHome()
	p.migrateCargoCaches()
	for _, c := range p.caches() {
		p.addCache(c)
	}
	// A hard link cannot cross from a cache into the mount, and a symlink would lead nowhere on the host.
	p.variables["UV_LINK_MODE"] = "copy"
	if p.usesPlugAndPlay() {
		// Yarn's .pnp.cjs points into the cache, so that must be the project's own for the host to find it.
		p.variables["YARN_ENABLE_GLOBAL_CACHE"] = "false"
	}
	return nil
}

func (p *planner) addCache(c cache) {
	if !filepath.IsAbs(c.path) || p.throughRoot(c.path) {
		return // such as GOCACHE=off, or a cache that the project keeps, under the policy
	}
	if c.variable != "" {
		p.variables[c.variable] = c.path
	}
	path := p.grantable(c.path)
	layer := p.Store.Layer(c.name)
	switch {
	case p.has(hostpath.RealPath(c.path), jail.Writable, jail.Layered):
		// The user made it writable, or an overlay already covers it.
	case path != "" && isFolder(path) && !p.isSharedFolder(path):
		p.add(p.layered(path, c.name))
		p.named = append(p.named, c.path)
	case isFolder(jail.Upper(layer)):
		// The host has no such cache now, and the layer has what earlier runs fetched.
		p.add(jail.Grant{Path: p.inView(c.path), Access: jail.Private, Source: jail.Upper(layer)})
	case !p.has(p.inView(c.path), jail.Private):
		p.addPrivateFolder(c.path)
	}
}

// layered returns a grant that shows the host's directory at path through an overlay. name picks this run's upper layer.
func (p *planner) layered(path, name string) jail.Grant {
	g := jail.Grant{Path: path, Access: jail.Layered, Layer: p.Store.Layer(name)}
	if shared := p.Store.SharedLayer(g.Layer); shared != "" && isFolder(jail.Upper(shared)) {
		g.SharedLayer = shared
	}
	return g
}

// pnpmStore finds the store that pnpm uses for the root on the host. Left to itself, pnpm would take
// the mount for another disk, put a store in the project, and reject the host's node_modules.
func (p *planner) pnpmStore() string {
	chosen := cmp.Or(
		os.Getenv("pnpm_config_store_dir"),
		os.Getenv("npm_config_store_dir"),
		p.hostSetting(p.npmSettings(), "store-dir"),
		p.hostSetting(p.inConfig("pnpm/rc"), "store-dir"),
		p.hostSetting(p.inConfig("pnpm/config.yaml"), "storeDir"),
	)
	if chosen != "" {
		return expandPath(chosen, p.Root, p.home)
	}
	usual := filepath.Join(variableOr("PNPM_HOME", p.inData("pnpm")), "store")
	// For a project on another disk, pnpm takes the highest folder there that it can write in.
	top := ""
	isOnRootsDisk := func(dir string) bool { return deviceOf(dir) == deviceOf(p.Root) && deviceOf(dir) != deviceOf(p.home) }
	for dir := filepath.Dir(p.Root); isOnRootsDisk(dir); dir = filepath.Dir(dir) {
		if unix.Access(dir, unix.W_OK) == nil {
			top = dir
		}
		if dir == "/" {
			break
		}
	}
	if top == "" {
		return usual
	}
	return filepath.Join(top, ".pnpm-store")
}

// deviceOf returns the filesystem of path, or of the nearest folder above it that exists.
func deviceOf(path string) uint64 {
	var st syscall.Stat_t
	for syscall.Stat(path, &st) != nil && path != "/" {
		path = filepath.Dir(path)
	}
	return st.Dev
}

func (p *planner) usesPlugAndPlay() bool {
	text, _ := home.ReadHostFile(filepath.Join(p.Root, ".yarnrc.yml")) // only the linker's name is taken from it
	return cmp.Or(toolconfig.Value(text, "nodeLinker"), "pnp") == "pnp"
}
