package reach

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/jail"
)

// standIns is where a cache goes that the host does not have. Its usual path would need a mountpoint in the home.
const standIns = "/run/sandboxfs"

// cache is a package manager's folder, which is beneath in what its variable names.
type cache struct {
	name, variable, value, beneath string
}

func caches() []cache {
	home, _ := os.UserHomeDir()
	shared := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(home, ".cache"))
	goEnv := readGoEnv()
	goPath := cmp.Or(goEnv("GOPATH"), filepath.Join(home, "go"))
	firstGoPath, _, _ := strings.Cut(goPath, ":")
	return []cache{
		{"npm", "npm_config_cache", cmp.Or(os.Getenv("npm_config_cache"), os.Getenv("NPM_CONFIG_CACHE"), filepath.Join(home, ".npm")), ""},
		{"pip", "PIP_CACHE_DIR", cmp.Or(os.Getenv("PIP_CACHE_DIR"), filepath.Join(shared, "pip")), ""},
		{"cargo", "CARGO_HOME", cmp.Or(os.Getenv("CARGO_HOME"), filepath.Join(home, ".cargo")), ""},
		{"go-build", "GOCACHE", cmp.Or(goEnv("GOCACHE"), filepath.Join(shared, "go-build")), ""},
		// The checksum database's cache is in pkg/sumdb, wherever the modules are.
		{"go", "GOPATH", firstGoPath, "pkg"},
		{"go-mod", "GOMODCACHE", cmp.Or(goEnv("GOMODCACHE"), filepath.Join(firstGoPath, "pkg", "mod")), ""},
	}
}

// readGoEnv looks a variable up as go does: in the environment, and then in what go env -w has saved.
func readGoEnv() func(name string) string {
	dir, _ := os.UserConfigDir()
	var saved []byte
	if file := cmp.Or(os.Getenv("GOENV"), filepath.Join(dir, "go", "env")); filepath.IsAbs(file) {
		saved, _ = os.ReadFile(file)
	}
	return func(name string) string {
		_, rest, _ := strings.Cut("\n"+string(saved), "\n"+name+"=")
		value, _, _ := strings.Cut(rest, "\n")
		return cmp.Or(os.Getenv(name), value)
	}
}

func (p *planner) addCaches() error {
	for _, c := range caches() {
		p.addCache(c)
	}
	return nil
}

func (p *planner) addCache(c cache) {
	named := filepath.Join(c.value, c.beneath)
	if !filepath.IsAbs(named) || p.throughRoot(named) {
		return // such as GOCACHE=off, or a cache that the project keeps, under the policy
	}
	path := resolve(named)
	switch {
	case p.offLimits(path) || !p.settled(path) && !isFolder(path):
		dir := filepath.Join(standIns, c.name)
		p.add(jail.Grant{Path: filepath.Join(dir, c.beneath), Access: jail.Private, Layer: p.Store.Layer(c.name)})
		p.point(c, dir)
	case !p.settled(path):
		p.add(jail.Grant{Path: path, Access: jail.Layered, Layer: p.Store.Layer(c.name), Disposable: true})
		if c.beneath == "" {
			// The tool's own settings may name another folder, which would be read-only.
			p.point(c, path)
		}
	}
}

func (p *planner) point(c cache, dir string) {
	p.Env[c.variable] = dir
	if c.variable == "GOPATH" && isFolder(c.value) {
		p.Env[c.variable] += ":" + cmp.Or(readGoEnv()("GOPATH"), c.value) // it may hold sources
	}
}
