package standin

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	// mayHaveLogin is a quick test, as git reads its config for every command.
	mayHaveLogin = compileOnce(`(?i)@|extraheader|password=`)
	httpSection  = compileOnce(`(?i)^[ \t]*\[http "(https?://[^/"]+)`)
	// The next three match the start of a line, and then its secret. CI systems put their login into a checkout as a header.
	extraHeader   = compileOnce(`(?i)^([ \t]*extraheader[ \t]*=[ \t]*"?(?:authorization:[ \t]*\w+[ \t]+|[\w-]*(?:token|key):[ \t]*))([^\s"]+)`)
	proxyPassword = compileOnce(`(?i)^([ \t]*proxy[ \t]*=[ \t]*"?[^\s:/]+:)([^\s/]+)@`)
	inlineHelper  = compileOnce(`(?i)^([ \t]*helper[ \t]*=.*\bpassword=['"\\]*)([^\s;'"\\$` + "`" + `][^\s;'"\\]*)`)
)

// MaskGitConfig gives a git config file with stand-ins for its logins.
func MaskGitConfig(text []byte) (masked []byte, found []Secret) {
	const source = "git"
	if !mayHaveLogin().Match(text) {
		return text, nil
	}
	var sites []string // that of the section
	for line := range strings.Lines(string(text)) {
		if match := httpSection().FindStringSubmatch(line); match != nil {
			sites = match[1:]
		} else if strings.HasPrefix(strings.TrimSpace(line), "[") {
			sites = nil
		}
		line, inURLs := Logins(source, line)
		found = append(found, inURLs...)
		for _, pattern := range []*regexp.Regexp{extraHeader(), proxyPassword(), inlineHelper()} {
			match := pattern.FindStringSubmatch(line)
			if match == nil || IsIn([]byte(match[2])) {
				continue
			}
			secret := Secret{StandIn: marked(fmt.Sprint(source, sites, len(found)), len(match[2])), Value: match[2]}
			if pattern == extraHeader() {
				secret.Sites = sites
			}
			found = append(found, secret)
			line = match[1] + secret.StandIn + line[len(match[1])+len(match[2]):]
		}
		masked = append(masked, line...)
	}
	return masked, found
}
