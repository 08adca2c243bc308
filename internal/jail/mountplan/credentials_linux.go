package mountplan

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/jail"
)

// homeCredentials are the well-known credential paths in a home. The private home normally keeps them out of the sandbox.
// This list matters when a flag names a directory above them, as --readable ~ does, or a variable points at one.
var homeCredentials = []string{
	".ssh", ".gnupg", ".password-store", ".local/share/keyrings", ".Xauthority",
	".aws", ".azure", ".config/gcloud", ".oci", ".kube", ".docker",
	".vault-token", ".terraform.d/credentials.tfrc.json",
	".netrc", ".git-credentials", ".config/git/credentials", ".config/gh", ".config/glab-cli",
	".pypirc", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".pgpass",
	".mozilla", ".config/google-chrome", ".config/chromium",
}

// findCredentials returns the well-known credential paths that exist on the host, each both as named and with symlinks resolved.
func (p *planner) findCredentials() (found []string) {
	var named []string
	for _, home := range slices.Compact([]string{hostpath.RealPath(p.home), hostpath.RealPath(p.accountHome)}) {
		for _, name := range homeCredentials {
			named = append(named, filepath.Join(home, name))
		}
	}
	if cargo := os.Getenv("CARGO_HOME"); filepath.IsAbs(cargo) {
		named = append(named, filepath.Join(cargo, "credentials"), filepath.Join(cargo, "credentials.toml"))
	}
	for _, path := range named {
		if exists(path) {
			found = append(found, path, hostpath.RealPath(path))
		}
	}
	return slices.Compact(found)
}

// hideCredentials hides each well-known credential path that a grant could show, unless a grant names that very path.
func (p *planner) hideCredentials() error {
	// A bind mount can show them in a folder that the user has named, whatever its path.
	hasUserGrants := len(p.Jail.Readable)+len(p.Jail.Writable) > 0
	for _, path := range p.credentials {
		path = hostpath.RealPath(path)
		isNamed := slices.ContainsFunc(p.Grants, func(g jail.Grant) bool { return g.Path == path })
		if !isNamed && (hasUserGrants || p.showsHost(path)) {
			p.Hide = append(p.Hide, path)
		}
	}
	return nil
}
