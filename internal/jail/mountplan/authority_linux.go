package mountplan

import (
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/home"
	"github.com/sandboxfs/sandboxfs/internal/jail"
	"github.com/sandboxfs/sandboxfs/internal/standin"
)

const (
	// bundlePath has every authority that the sandbox trusts. extraPath has those that are not the system's, which is quicker to read.
	bundlePath = "/run/sandboxfs/ca-bundle.pem"
	extraPath  = "/run/sandboxfs/ca-extra.pem"
)

var (
	// systemBundles are where distributions keep their authorities.
	systemBundles = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}
	// bundleVariables are read by programs that bring authorities of their own.
	bundleVariables = []string{"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT", "CARGO_HTTP_CAINFO"}
	extraVariables  = []string{"NODE_EXTRA_CA_CERTS", "DENO_CERT"}
)

// addAuthority makes the sandbox trust the session's certificate authority, if a secret is bound.
func (p *planner) addAuthority() error {
	if p.Network != jail.OwnNetwork || !p.Vault.IsInUse() && !p.rootHasLogins() {
		return nil
	}
	named := p.certificatesInSettings()
	if named != nil {
		p.variables["npm_config_cafile"] = bundlePath
	}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if matchesAny(strings.ToUpper(name), certificateVariables) && exists(value) && !isFolder(value) {
			named = append(named, value)
			p.variables[name] = bundlePath
		}
	}
	trusted := p.certificatesIn(append(named, p.gitAuthorities...))
	own, err := p.Vault.Certify(trusted)
	if err != nil {
		return fmt.Errorf("cannot make the session's certificate authority: %w", err)
	}
	extra := string(trusted) + string(own)
	bundle := extra
	if i := slices.IndexFunc(systemBundles, exists); i >= 0 {
		system, _ := os.ReadFile(systemBundles[i]) // the host's programs cannot read it either
		bundle = string(system) + "\n" + extra
		// Agents start some programs with hardly any variables.
		p.add(jail.Grant{Path: hostpath.RealPath(systemBundles[i]), Access: jail.Fixed, Content: bundle})
	}
	p.add(jail.Grant{Path: bundlePath, Access: jail.Fixed, Content: bundle})
	p.add(jail.Grant{Path: extraPath, Access: jail.Fixed, Content: extra})
	for _, name := range bundleVariables {
		p.variables[name] = bundlePath
	}
	for _, name := range extraVariables {
		p.variables[name] = extraPath
	}
	return nil
}

// rootHasLogins reports whether the mount will bind a login, once the command reads the file that has it.
func (p *planner) rootHasLogins() bool {
	_, found := standin.MaskGitConfig(p.GitConfig)
	for _, dir := range slices.Compact([]string{p.Root, p.Dir}) {
		text, _ := home.ReadHostFile(filepath.Join(dir, ".npmrc")) // most projects have none
		_, inNpmrc := standin.MaskNpmrc("", text)
		found = append(found, inNpmrc...)
	}
	return found != nil
}

// certificatesIn gives the certificates in some files, without any private key beside them. It skips a file that the command could change.
func (p *planner) certificatesIn(files []string) (certificates []byte) {
	slices.Sort(files)
	for _, file := range slices.Compact(files) {
		if slices.Contains(systemBundles, file) {
			continue
		}
		text, _ := home.ReadHostFile(p.grantable(file)) // the host's programs cannot read it either
		for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
			if block.Type == "CERTIFICATE" {
				certificates = append(certificates, pem.EncodeToMemory(block)...)
			}
		}
	}
	return certificates
}
