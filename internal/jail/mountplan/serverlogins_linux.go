package mountplan

// An agent's settings name remote servers, for MCP and for models, each with its login beside its URL.
// Such a login is tied to its server already, so it is bound by default.
//
// Where a login names one of the user's variables, the stand-in goes into the settings, and the variable is withheld.
// Other programs would take a stand-in under that name for a token of their own, and fail with it.

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/guard/secrets"
	"github.com/sandboxfs/sandboxfs/internal/home/document"
	"github.com/sandboxfs/sandboxfs/internal/standin"
)

var (
	// headerKeys hold an object of HTTP headers, and tokenKeys a token that the agent puts in a header.
	headerKeys = []string{"headers", "http_headers"}
	tokenKeys  = []string{"apiKey", "experimental_bearer_token"}
	// headerValue captures the token in a header, after any scheme such as Bearer.
	headerValue = regexp.MustCompile(`^(?:\w+ +)?(\S+)$`)
)

// The keys in Codex's settings that name the variable with a server's token, and the variable for each header.
const (
	tokenVariableKey   = "bearer_token_env_var"
	headerVariablesKey = "env_http_headers"
)

// remoteServer is one server in an agent's settings.
type remoteServer struct {
	*planner
	site string
	// place is the file and the keys under which it lies. It tells the stand-ins of two accounts on one site apart.
	place string
}

// bindServerLogins puts stand-ins in place of the logins in object and beneath it. place is as in remoteServer.
func (p *planner) bindServerLogins(place string, object document.Object) {
	if site := p.siteOf(object); site != "" && p.canBind() {
		remoteServer{planner: p, site: site, place: place}.bindLogins(object)
	}
	for _, member := range object {
		inner, _ := member.Value.(document.Object)
		p.bindServerLogins(place+"\x00"+member.Key, inner)
	}
}

// siteOf gives the URL of the server that object describes, or "" if it has none with a plain host.
func (p *planner) siteOf(object document.Object) string {
	for _, member := range object {
		written, _ := member.Value.(string)
		if !slices.Contains(serverKeys, member.Key) && !slices.Contains(p.Profile.EndpointSettings, member.Key) {
			continue
		}
		site := p.expandReferences(written)
		if parsed, err := url.Parse(site); err == nil && parsed.Host != "" && !strings.Contains(parsed.Host, "$") {
			return site
		}
	}
	return ""
}

func (s remoteServer) bindLogins(settings document.Object) {
	for i, member := range settings {
		headers, _ := member.Value.(document.Object)
		switch {
		case slices.Contains(tokenKeys, member.Key):
			s.bindLogin(&settings[i])
		case member.Key == tokenVariableKey:
			s.bindVariable(&settings[i])
		case member.Key == headerVariablesKey:
			forEachLogin(headers, s.bindVariable)
		case slices.Contains(headerKeys, member.Key):
			forEachLogin(headers, s.bindLogin)
		}
	}
}

func forEachLogin(headers document.Object, bind func(*document.Member)) {
	for i, header := range headers {
		value, _ := header.Value.(string)
		if secrets.IsCredentialName(header.Key) || secrets.HoldsCredential(value) {
			bind(&headers[i])
		}
	}
}

// bindLogin puts a stand-in in a header or a token, in place of the secret or of a reference to it.
func (s remoteServer) bindLogin(login *document.Member) {
	text, _ := login.Value.(string)
	written := text
	if match := headerValue.FindStringSubmatch(text); match != nil {
		written = match[1]
	}
	variables := variablesIn(written)
	if slices.ContainsFunc(variables, s.isShown) {
		return
	}
	token := s.expandReferences(written)
	// What the agent has yet to expand, such as {file:PATH} or a variable that is not set, is not what it sends.
	if token == "" || strings.HasPrefix(token, "$") || strings.Contains(token, "{") {
		return
	}
	login.Value = strings.TrimSuffix(text, written) + s.standInFor(login.Key, token)
	if len(variables) == 1 {
		s.loginVariables = append(s.loginVariables, variables[0])
	}
}

// bindVariable is for a setting that takes a variable's name. It makes that name a new variable, which has the stand-in.
func (s remoteServer) bindVariable(setting *document.Member) {
	name, _ := setting.Value.(string)
	token := s.agentsVariable(name)
	if token == "" || s.isShown(name) {
		return
	}
	standIn := s.standInFor(setting.Key, token)
	digest := sha256.Sum256([]byte(s.place + setting.Key))
	own := fmt.Sprintf("SANDBOXFS_LOGIN_%X", digest[:4])
	s.variables[own] = standIn
	setting.Value = own
	s.loginVariables = append(s.loginVariables, name)
}

func (s remoteServer) standInFor(key, token string) string {
	secret := standin.Secret{StandIn: standin.Token(s.place+" "+key, token), Value: token, Sites: []string{s.site}}
	s.bound = append(s.bound, secret)
	return secret.StandIn
}
