package standin

import (
	"encoding/base64"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/guard/secrets"
)

var (
	npmrcLine = compileOnce(`^([ \t]*([^\s=;#]+)[ \t]*=[ \t]*)(.*?)[ \t\r]*\n?$`)
	// registryKey matches the key of a registry's login, and gives the registry and the kind of login.
	registryKey = compileOnce(`^//([^\s/]+)\S*:(_authToken|_auth|_password)$`)
	variable    = compileOnce(`^\$\{(\w+)\}$`)
)

func parseNpmrc(text string) (all []assignment) {
	at := len(text) - len(strings.TrimPrefix(text, byteOrderMark))
	for line := range strings.Lines(text[at:]) {
		if match := npmrcLine().FindStringSubmatch(line); match != nil {
			all = append(all, assignment{lead: match[1], key: match[2], written: match[3], value: strings.Trim(match[3], `"'`), start: at, end: at + len(line)})
		}
		at += len(line)
	}
	return all
}

// RegistryLogin is a line of an .npmrc that gives the login for one registry.
type RegistryLogin struct {
	// Line is that line for the sandbox, with its line break.
	Line string
	// Secret has only a Name and Sites if the line refers to a variable.
	Secret
}

// RegistryLogins gives the logins in an .npmrc, each bound to its registry. source tells its stand-ins from those of other files.
func RegistryLogins(source string, text []byte) (logins []RegistryLogin) {
	for _, a := range parseNpmrc(string(text)) {
		if login, found := registryLogin(source, string(text), a); found {
			logins = append(logins, login)
		}
	}
	return logins
}

func registryLogin(source, text string, a assignment) (RegistryLogin, bool) {
	match := registryKey().FindStringSubmatch(a.key)
	if match == nil || a.value == "" {
		return RegistryLogin{}, false
	}
	login := RegistryLogin{Secret: Secret{Sites: []string{"https://" + match[1]}}}
	if strings.Contains(text, "http://"+match[1]) {
		login.Sites = append(login.Sites, "http://"+match[1])
	}
	if name := variable().FindStringSubmatch(a.value); name != nil {
		login.Name = name[1]
		login.Line = a.lead + a.written + "\n"
		return login, true
	}
	login.Value = a.value
	login.StandIn = Token(source+" "+a.key, a.value)
	written := login.StandIn
	// npm decodes a password, and encodes it again together with the user.
	if password, err := base64.StdEncoding.DecodeString(a.value); match[2] == "_password" && err == nil {
		login.Value = string(password)
		login.StandIn = marked(source+" "+a.key, len(password))
		written = base64.StdEncoding.EncodeToString([]byte(login.StandIn))
	}
	login.Line = a.lead + written + "\n"
	return login, true
}

// MaskNpmrc gives a project's .npmrc with stand-ins for its logins. If it surely has none, that is the file as it is.
func MaskNpmrc(source string, text []byte) (masked []byte, found []Secret) {
	masked = []byte(notice)
	hasSecret := false
	at := 0
	for _, a := range parseNpmrc(string(text)) {
		line, secretsInLine := maskNpmrcLine(source, string(text), a)
		if line != a.lead+a.written+"\n" || !isOnlyProse(string(text[at:a.start])) {
			hasSecret = true
		}
		at = a.end
		masked = append(masked, line...)
		found = append(found, secretsInLine...)
	}
	if !hasSecret && isOnlyProse(string(text[at:])) {
		return text, nil
	}
	return masked, found
}

func maskNpmrcLine(source, text string, a assignment) (line string, found []Secret) {
	if login, isLogin := registryLogin(source, text, a); isLogin {
		if login.Value == "" {
			return login.Line, nil // a project cannot bind the user's variables
		}
		return login.Line, []Secret{login.Secret}
	}
	written, found := Logins(source, a.written)
	name := a.key[strings.LastIndex(a.key, ":")+1:]
	isSecret := secrets.IsCredentialName(name) || found == nil && secrets.HoldsCredential(a.value)
	if isSecret && a.value != "" && a.value != "true" && a.value != "false" && !variable().MatchString(a.value) {
		written = Token(source+" "+a.key, a.value)
	}
	return a.lead + written + "\n", found
}

// isOnlyProse reports whether the lines between two assignments are blank, or comments in which no old token lingers.
func isOnlyProse(text string) bool {
	for line := range strings.Lines(strings.TrimPrefix(text, byteOrderMark)) {
		line = strings.TrimSpace(line)
		isComment := line == "" || line[0] == '#' || line[0] == ';'
		if !isComment || strings.Contains(line, "=") || secrets.HoldsCredential(line) || veryLongWord().MatchString(line) {
			return false
		}
	}
	return true
}

var veryLongWord = compileOnce(`[\w+-]{24,}`)
