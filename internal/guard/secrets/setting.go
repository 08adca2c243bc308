package secrets

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// Unlike the scanner, these functions judge one named value, such as a variable or a key in a
// tool's settings. They prefer false positives: those cost the user one flag, while a false negative leaks a credential.

var (
	credentialWords = []string{
		"auth", "authorization", "bearer", "cookie", "credential", "credentials", "creds", "dsn", "jwt", "key", "keys",
		"oauth", "otp", "pass", "pat", "pw", "pwd", "secrets", "webhook",
	}
	// credentialEndings also count at the end of a word, as in PGPASSWORD.
	credentialEndings = []string{
		"accesskey", "apikey", "passphrase", "passwd", "password", "passwords", "privatekey", "secret", "secretkey",
		"smtppass", "sshpass", "token",
	}
	// describingWords end the name of something that is about a credential, as in AUTH_URL.
	describingWords = []string{
		"dir", "domain", "endpoint", "file", "host", "length", "limit", "method", "mode", "name", "path", "port", "region",
		"sock", "timeout", "ttl", "type", "uri", "url", "user", "username",
	}
	// sessionPrefixes start the variables in which password managers keep an unlocked vault's key.
	sessionPrefixes = []string{"BW_SESSION", "OP_SESSION"}
)

// IsCredentialName reports whether a name, such as GITHUB_TOKEN or _authToken, is that of a credential.
func IsCredentialName(name string) bool {
	words := splitWords(name)
	if len(words) == 0 {
		return false
	}
	// A webhook's URL is itself the credential.
	if slices.Contains(describingWords, words[len(words)-1]) && !slices.Contains(words, "webhook") {
		return false
	}
	for _, word := range words {
		endsWord := func(ending string) bool { return strings.HasSuffix(word, ending) }
		if slices.Contains(credentialWords, word) || slices.ContainsFunc(credentialEndings, endsWord) {
			return true
		}
	}
	return slices.ContainsFunc(sessionPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// splitWords splits at whatever is no letter and within camelCase, and gives lower case.
func splitWords(name string) []string {
	var spaced strings.Builder
	var previous rune
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}

var (
	// urlLogin matches user:password@ in any URL, and a lone user in a web one, where that is usually a token.
	// A password may hold an unescaped @ or /, but a number before a slash is a port.
	urlLogin = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(://)[^\s/:@"']*:(?:[^\s/"']*|[0-9]*[^\s/0-9"'][^\s,"'@]*(?:@[^\s/,"']*)?)@|(https?://)[^\s/"']+@`)
	})
	// inlineCredential matches a credential in a query, a connection string, a command line or an HTTP header.
	inlineCredential = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(?:^|[^*a-z])[a-z]*(?:password|passwd|pwd|token|secret|api[_-]?key|accountkey)["']?\s*(?:=|"\s*:)\s*\S` +
			`|(?:authorization|api-key|-token)\s*[:=]\s*\S|^(?:bearer|basic) \S{8}` +
			`|[{,]\s*\w*(?:password|token|secret): +\S` + // YAML's flow style
			`|(?:^|\s)--(?:password|token|api-key) +[^\s-]|\s(?:-u|--user) +[^\s:]+:\S` + // options
			`|^\w+:\S+@(?:tcp|unix)\(`) // Go's MySQL driver
	})
	builtinScanner = sync.OnceValue(func() *Scanner { return New(true, nil) })
)

// HoldsCredential reports whether a value has a credential in it, whatever it is called.
func HoldsCredential(value string) bool {
	isInline := strings.ContainsAny(value, "=: ") && inlineCredential().MatchString(value)
	return isInline || StripURLLogins(value) != value || HoldsKnownToken([]byte(value))
}

// HoldsKnownToken reports whether the scanner finds a token or a private key in text.
func HoldsKnownToken(text []byte) bool {
	for range builtinScanner().Find(text) {
		return true
	}
	return false
}

// StripURLLogins takes the user and password out of each URL in text that has a credential there.
func StripURLLogins(text string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	return urlLogin().ReplaceAllString(text, "$1$2")
}
