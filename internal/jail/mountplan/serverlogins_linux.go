package mountplan

// An agent's settings name remote servers, for MCP and for models, each with its login beside its URL.
// Such a login is tied to its server already, so it is bound by default.

import (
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
	// referenceIn captures the variable's name in $NAME, ${NAME}, ${NAME:-default} and {env:NAME}.
	referenceIn = regexp.MustCompile(`^(?:\$\{?|\{env:)(\w+)`)
)

// The keys in Codex's settings that name the variable with a server's token, and the variable for each header.
const (
	tokenVariableKey   = "bearer_token_env_var"
	headerVariablesKey = "env_http_headers"
)

// bindServerLogins puts stand-ins in place of the logins in object and beneath it, and reports whether there were any.
// A variable that a login refers to is bound to that server.
func (p *planner) bindServerLogins(object document.Object) (found bool) {
	before := len(p.bound)
	if site := p.serverOf(object); site != "" {
		p.bindLoginsFor(site, object)
	}
	for _, member := range object {
		inner, _ := member.Value.(document.Object)
		p.bindServerLogins(inner)
	}
	return len(p.bound) > before
}

// serverOf gives the URL of the server that object describes, or "" if it has none with a plain host.
func (p *planner) serverOf(object document.Object) string {
	for _, member := range object {
		site, _ := member.Value.(string)
		if !slices.Contains(serverKeys, member.Key) && !slices.Contains(p.Profile.EndpointSettings, member.Key) {
			continue
		}
		if parsed, err := url.Parse(site); err == nil && parsed.Host != "" && !strings.Contains(parsed.Host, "$") {
			return site
		}
	}
	return ""
}

func (p *planner) bindLoginsFor(site string, server document.Object) {
	for i, member := range server {
		headers, _ := member.Value.(document.Object)
		switch {
		case slices.Contains(tokenKeys, member.Key):
			server[i].Value = p.bindLogin(site, member)
		case member.Key == tokenVariableKey:
			p.bindVariable(site, member.Value)
		case member.Key == headerVariablesKey:
			for _, header := range headers {
				if isLoginHeader(header) {
					p.bindVariable(site, header.Value)
				}
			}
		case slices.Contains(headerKeys, member.Key):
			for j, header := range headers {
				if isLoginHeader(header) {
					headers[j].Value = p.bindLogin(site, header)
				}
			}
		}
	}
}

func isLoginHeader(header document.Member) bool {
	value, _ := header.Value.(string)
	return secrets.IsCredentialName(header.Key) || secrets.HoldsCredential(value)
}

// bindLogin gives the value that the sandbox gets for a header or a token.
func (p *planner) bindLogin(site string, login document.Member) any {
	text, _ := login.Value.(string)
	token := text
	if match := headerValue.FindStringSubmatch(text); match != nil {
		token = match[1]
	}
	if reference := referenceIn.FindStringSubmatch(token); reference != nil {
		p.bindVariable(site, reference[1])
		return login.Value
	}
	// The agent would expand any other reference, such as {file:PATH}, so that is not what it sends.
	if token == "" || strings.ContainsAny(token, "${") || !p.canBind() {
		return login.Value
	}
	secret := standin.Secret{StandIn: standin.Token(site+" "+login.Key, token), Value: token, Sites: []string{site}}
	p.bound = append(p.bound, secret)
	return strings.TrimSuffix(text, token) + secret.StandIn
}

func (p *planner) bindVariable(site string, name any) {
	if name, isText := name.(string); isText {
		p.sitesOf[name] = append(p.sitesOf[name], site)
	}
}
