package mountplan

// This file finds the hosts that the user's own settings name, and the secrets that those settings tie to a host.

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/home"
	"github.com/sandboxfs/sandboxfs/internal/home/document"
	"github.com/sandboxfs/sandboxfs/internal/home/toolconfig"
	"github.com/sandboxfs/sandboxfs/internal/jail"
	"github.com/sandboxfs/sandboxfs/internal/standin"
)

var (
	// registryVariables and serviceVariables are patterns for the names of variables that hold URLs, in upper case.
	registryVariables = []string{"*_REGISTRY", "*_REGISTRY_SERVER", "PIP_*INDEX_URL", "UV_*INDEX*", "CARGO_REGISTRIES_*_INDEX", "GOPROXY"}
	serviceVariables  = []string{
		"*_PROXY", "ANTHROPIC_*BASE_URL", "OPENAI_BASE_URL", "OPENAI_API_BASE", "CODEX_OSS_BASE_URL", "GOOGLE_*_BASE_URL", "OLLAMA_HOST", "OLLAMA_API_BASE",
	}
	// serverKeys hold an MCP server's URL in the agents' settings.
	serverKeys = []string{"url", "httpUrl"}
	anyURL     = regexp.MustCompile(`\w+://[^\s"'<>,|]+`)
)

// canBind reports whether the server sees the command's connections, and so could swap a stand-in.
func (p *planner) canBind() bool { return p.Network != jail.HostNetwork }

func (p *planner) noteSites(text string) {
	for _, site := range anyURL.FindAllString(text, -1) {
		p.OwnHosts.AddSite(site)
	}
}

func (p *planner) noteSitesIn(variable, value string) {
	name := strings.ToUpper(variable)
	if !matchesAny(name, registryVariables) && !matchesAny(name, serviceVariables) || name == "NO_PROXY" {
		return
	}
	if !strings.Contains(value, "://") && strings.Contains(value, ":") {
		value = "http://" + value
	}
	p.noteSites(value)
}

// variableIn gives the variable that a value of one of the profile's KeySettings names.
func variableIn(value string) string {
	return strings.TrimSuffix(strings.TrimPrefix(value, "{env:"), "}")
}

// noteEndpoints finds the URLs in an agent's settings. A model's URL is for the key that stands beside it or, if there is none, for any.
func (p *planner) noteEndpoints(object document.Object) {
	var sites []string
	key := ""
	for _, member := range object {
		text, _ := member.Value.(string)
		inner, _ := member.Value.(document.Object)
		p.noteEndpoints(inner)
		switch {
		case slices.Contains(p.Profile.KeySettings, member.Key):
			key = variableIn(text)
		case slices.Contains(p.Profile.EndpointSettings, member.Key):
			site := p.expandReferences(text)
			sites = append(sites, site)
			p.noteSites(site)
		case slices.Contains(serverKeys, member.Key) || strings.HasSuffix(member.Key, "_url"):
			p.noteSites(p.expandReferences(text))
		}
	}
	if key == "" {
		p.modelSites = append(p.modelSites, sites...)
	} else {
		p.sitesOf[key] = append(p.sitesOf[key], sites...)
	}
}

// findRegistryVariables finds the variables that the user's .npmrc takes a registry's token from.
func (p *planner) findRegistryVariables() error {
	text, _ := home.ReadHostFile(p.grantable(p.npmSettings())) // an absent file names none
	for _, login := range standin.RegistryLogins("", text) {
		if login.Name != "" {
			p.sitesOf[login.Name] = append(p.sitesOf[login.Name], login.Sites...)
		}
	}
	return nil
}

func (p *planner) endpointsOf(variable string) []string {
	if p.Profile == nil {
		return nil
	}
	return p.Profile.Endpoints[variable]
}

func (p *planner) isBoundByDefault(variable string) bool {
	return p.canBind() && (p.sitesOf[variable] != nil || p.endpointsOf(variable) != nil)
}

// cleanNpmrc gives the user's .npmrc with stand-ins for its tokens.
func (p *planner) cleanNpmrc(text []byte) ([]byte, error) {
	clean := toolconfig.CleanLines(text, p.passes)
	for _, login := range standin.RegistryLogins("home", text) {
		if login.Value != "" && p.canBind() {
			clean = append(clean, login.Line...)
			p.bound = append(p.bound, login.Secret)
		}
	}
	return clean, nil
}

func (p *planner) restoreLogins(source string, original, clean []byte) []byte {
	if !p.canBind() {
		return clean
	}
	restored, found := standin.RestoreLogins(source, original, clean)
	p.bound = append(p.bound, found...)
	return restored
}

// bindSecrets hands the secrets to the vault. It comes after all settings have been read, since any of them may name a key's endpoint.
func (p *planner) bindSecrets() error {
	for _, s := range p.bound {
		s.Sites = slices.Concat(s.Sites, p.sitesOf[s.Name])
		for _, site := range p.endpointsOf(s.Name) {
			if variable, isVariable := strings.CutPrefix(site, "$"); isVariable {
				site = p.agentsVariable(variable)
				p.noteSites(site)
			}
			s.Sites = append(s.Sites, site)
		}
		if p.endpointsOf(s.Name) != nil {
			s.Sites = append(s.Sites, p.modelSites...)
		}
		p.Vault.Add(s)
		p.maskInCopies(s)
	}
	return nil
}

// maskInCopies replaces a secret wherever else the copied settings have it, or have its end, by which Claude Code knows an approved key.
func (p *planner) maskInCopies(s standin.Secret) {
	const endLength = 20
	if len(s.Value) < endLength {
		return
	}
	end := func(text string) []byte { return []byte(text[len(text)-endLength:]) }
	for _, files := range p.copies {
		for name, content := range files {
			if bytes.Contains(content, end(s.Value)) {
				content = bytes.ReplaceAll(content, []byte(s.Value), []byte(s.StandIn))
				files[name] = bytes.ReplaceAll(content, end(s.Value), end(s.StandIn))
			}
		}
	}
}
