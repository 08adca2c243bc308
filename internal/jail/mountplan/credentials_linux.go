package mountplan

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/jail"
)

// The private home is what keeps credentials out. This list is for when a flag names a folder above
// them, as --readable ~ does, or a variable points at one.
var homeCredentials = []string{
	".ssh", ".gnupg", ".password-store", ".local/share/keyrings", ".Xauthority",
	".aws", ".azure", ".config/gcloud", ".oci", ".kube", ".docker",
	".vault-token", ".terraform.d/credentials.tfrc.json",
	".netrc", ".git-credentials", ".config/git/credentials", ".config/gh", ".config/glab-cli",
	".pypirc", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".pgpass",
	".mozilla", ".config/google-chrome", ".config/chromium",
}

// findCredentials gives each one that the host has, both as it is named and where it leads.
func (p *planner) findCredentials() (found []string) {
	var named []string
	for _, home := range slices.Compact([]string{resolve(p.home), resolve(p.accountHome)}) {
		for _, name := range homeCredentials {
			named = append(named, filepath.Join(home, name))
		}
	}
	if cargo := os.Getenv("CARGO_HOME"); filepath.IsAbs(cargo) {
		named = append(named, filepath.Join(cargo, "credentials"), filepath.Join(cargo, "credentials.toml"))
	}
	for _, path := range named {
		if exists(path) {
			found = append(found, path, resolve(path))
		}
	}
	return slices.Compact(found)
}

// hideCredentials hides those that a grant would show without naming them.
func (p *planner) hideCredentials() error {
	// A bind mount can show them in a folder that the user has named, whatever its path.
	anyAsked := len(p.Jail.Readable)+len(p.Jail.Writable) > 0
	for _, path := range p.credentials {
		path = resolve(path)
		isNamed := slices.ContainsFunc(p.Grants, func(g jail.Grant) bool { return g.Path == path })
		if !isNamed && (anyAsked || p.showsHost(path)) {
			p.Hide = append(p.Hide, path)
		}
	}
	return nil
}
