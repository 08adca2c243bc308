package standin

import (
	"net/url"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/guard/secrets"
)

var (
	// databaseURL splits a URL into its start with the user, its password, its place and its query. A password may hold an unescaped @ or /.
	databaseURL = compileOnce(`^((?:jdbc:)?(?i:postgres(?:ql)?|mysql|mariadb|mongodb|rediss?|valkey|amqps?|` +
		`mssql|sqlserver|cockroachdb|clickhouse|neo4j|sqlite3?)` +
		`(?:\+\w+)?://)(?:([^:/?@\s]*)(?::(\S*))?@)?([\w.,:/%\[\]${}-]*)(?:\?([^@\s]*))?$`)
	// harmlessParameters are the options of a database URL that hold no secret.
	harmlessParameters = compileOnce(`^(?i:ssl|tls|sslmode|schema|charset|timezone|pgbouncer|replicaSet|retryWrites|w|authSource|appName|` +
		`application_name|connection_limit|channel_binding|\w*timeout\w*)$`)
	localFile = compileOnce(`^file:[\w./-]+$`)
	// loginURL matches a URL with a login: its start, its user and any password, its host, and its path.
	loginURL = compileOnce(`(?i)([a-z][a-z\d+]*://)([^\s/:@"']*)(?::([^\s/"']*))?@([^\s/@"']+)([^\s"',|]*)`)
)

// forURL gives the stand-in for a value that is a URL.
func forURL(seed, secret string) (string, bool) {
	if localFile().MatchString(secret) {
		return secret, true
	}
	if parts := databaseURL().FindStringSubmatch(secret); parts != nil {
		return database{scheme: parts[1], user: parts[2], password: parts[3], place: parts[4], query: parts[5]}.standIn(seed), true
	}
	parsed, err := url.Parse(secret)
	if err != nil || parsed.Host == "" || !slices.Contains([]string{"http", "https", "ws", "wss", "smtp", "smtps", "grpc"}, parsed.Scheme) {
		return "", false
	}
	isLocal := slices.Contains(localHosts, parsed.Hostname())
	if isLocal && parsed.User == nil && parsed.RawQuery == "" && !longWord().MatchString(parsed.Path+parsed.Fragment) {
		return secret, true
	}
	// Any part of another URL may be the secret, as in a webhook's.
	standIn := url.URL{Scheme: parsed.Scheme, Host: marker + ".invalid"}
	if parsed.User != nil {
		standIn.User = url.User(marked(seed, 0))
	}
	if len(parsed.Path) > 1 {
		standIn.Path = "/1"
	}
	return standIn.String(), true
}

var (
	localHosts = []string{"localhost", "127.0.0.1", "::1", "0.0.0.0"}
	longWord   = compileOnce(`[\w-]{13,}`)
)

// database is the parts of a database's URL.
type database struct{ scheme, user, password, place, query string }

func (d database) standIn(seed string) string {
	text := d.scheme
	switch {
	case d.password != "":
		text += d.user + ":" + marked(seed, 0) + "@"
	case d.user != "" && (longWord().MatchString(d.user) || strings.HasPrefix(d.scheme, "redis")):
		text += marked(seed, 0) + "@" // some clients take a lone user for the password
	case d.user != "":
		text += d.user + "@"
	}
	text += d.place
	if d.query == "" {
		return text
	}
	parameters := strings.Split(d.query, "&")
	for i, parameter := range parameters {
		name, _, hasValue := strings.Cut(parameter, "=")
		if !hasValue {
			parameters[i] = marked(seed, 0)
		} else if !harmlessParameters().MatchString(name) || secrets.HoldsKnownToken([]byte(parameter)) {
			parameters[i] = name + "=" + marked(seed+name, 0)
		}
	}
	return text + "?" + strings.Join(parameters, "&")
}

// Logins replaces the secret in each URL of a text, and gives those secrets, each bound to its URL's host.
// The secret is the password. Where there is none, or only a filler as GitHub suggests, it is the user.
func Logins(source, text string) (masked string, found []Secret) {
	masked = loginURL().ReplaceAllStringFunc(text, func(match string) string {
		parts := loginURL().FindStringSubmatch(match)
		scheme := parts[1]
		user := parts[2]
		password := parts[3]
		place := parts[4] + parts[5]
		replace := func(seed, escaped string) string {
			value, err := url.PathUnescape(escaped)
			if err != nil {
				value = escaped
			}
			standIn := marked(source+" "+seed, len(value))
			found = append(found, Secret{StandIn: standIn, Value: value, Sites: []string{scheme + parts[4]}})
			return standIn
		}
		// Azure DevOps has the organisation as the user, and again in the path.
		isToken := len(user) >= minLength && strings.Contains(scheme, "http") && !strings.Contains(place, user)
		switch {
		case IsIn([]byte(match)) || reference().MatchString(password):
			return match
		case password != "" && password != "x-oauth-basic":
			return scheme + user + ":" + replace(user+"@"+place, password) + "@" + place
		case password != "":
			return scheme + replace(place, user) + ":" + password + "@" + place
		case isToken:
			return scheme + replace(place, user) + "@" + place
		}
		return match
	})
	return masked, found
}

var urlWithLogin = compileOnce(`(?i)https?://[^\s/"']*@[^\s"',|]+`)

// RestoreLogins puts stand-ins for the logins in original's URLs into clean, which is original without its logins.
func RestoreLogins(source string, original, clean []byte) (restored []byte, found []Secret) {
	var pairs []string
	for _, whole := range urlWithLogin().FindAllString(string(original), -1) {
		masked, secretsInURL := Logins(source, whole)
		if bare := secrets.StripURLLogins(whole); secretsInURL != nil && strings.Contains(string(clean), bare) {
			pairs = append(pairs, bare, masked)
			found = append(found, secretsInURL...)
		}
	}
	return []byte(strings.NewReplacer(pairs...).Replace(string(clean))), found
}
