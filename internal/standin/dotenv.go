package standin

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/guard/secrets"
)

// notice starts each file of stand-ins.
const notice = "# sandboxfs: most values here are stand-ins, and the real ones stay outside the sandbox. A change to this file is held for the user.\n" +
	"# The user can let a value through, or let it work for one host, under secrets in the sandbox's policy.\n"

const byteOrderMark = "\uFEFF"

// assignment is one setting in a file, which lies between start and end, with its line break.
type assignment struct {
	// lead is all before the value, such as "export KEY=". written is the value with its quotes.
	lead, key, written, value string
	start, end                int
}

var (
	dotenvLine = compileOnce(`^([ \t]*(?:export[ \t]+)?([A-Za-z_][\w.-]{0,127})[ \t]*=[ \t]*)` +
		`(?:("(?:\\(?s:.)|[^"\\])*"|'[^']*'|` + "`[^`]*`" + `)[ \t]*(?:#[^\n]*)?|([^"'\n` + "`" + `][^\n]*)|)\r?(?:\n|$)`)
	// firstQuote matches the quote that an assignment's value starts with.
	firstQuote = compileOnce(`^[^\n=#]*=[ \t]*(["'` + "`" + `])`)
	// nextCommand matches where a shell would end an unquoted value, and read another assignment.
	nextCommand = compileOnce(`[\s;].*=|&&|\r`)
	// base64Line matches a line of a key or a certificate that ends in padding, and so looks like an assignment.
	base64Line   = compileOnce(`^[A-Za-z0-9+/]*[a-z][A-Za-z0-9+/]*==?\s*$`)
	zoneOrRegion = compileOnce(`^((Africa|America|Asia|Atlantic|Australia|Europe|Pacific)/[A-Z][A-Za-z_]+|(af|ap|ca|eu|me|sa|us)-[a-z]{4,9}-?\d)$`)
	comment      = compileOnce(`(^|[ \t])#.*`)
	reference    = compileOnce(`^\$(\{[A-Z_][A-Z0-9_]*\}|[A-Z]+_[A-Z_]+)$`)
)

// parseDotenv gives the assignments that every usual loader would find. It passes over the other lines.
func parseDotenv(text string) (all []assignment) {
	at := len(text) - len(strings.TrimPrefix(text, byteOrderMark))
	for at < len(text) {
		line, _, _ := strings.Cut(text[at:], "\n")
		match := dotenvLine().FindStringSubmatch(text[at:])
		if match == nil && hasOpenQuote(line) {
			break // whatever follows may be part of that value
		}
		if match == nil || base64Line().MatchString(line) {
			at += len(line) + 1
			continue
		}
		a := assignment{lead: match[1], key: match[2], start: at, end: at + len(match[0])}
		if quoted := match[3]; quoted != "" {
			a.written = quoted
			a.value = quoted[1 : len(quoted)-1]
		} else {
			a.written = strings.TrimSpace(comment().ReplaceAllString(match[4], ""))
			a.value = a.written
		}
		all = append(all, a)
		at = a.end
	}
	return all
}

// KeysOf lists the keys that a dotenv file sets.
func KeysOf(text []byte) (keys []string) {
	for _, a := range parseDotenv(string(text)) {
		keys = append(keys, a.key)
	}
	return keys
}

func hasOpenQuote(line string) bool {
	match := firstQuote().FindStringSubmatch(line)
	return match != nil && (strings.Count(line, match[1])%2 == 1 || strings.Contains(line, `\`))
}

// Dotenv describes a dotenv file that is to be masked.
type Dotenv struct {
	// Path tells its stand-ins from those of other files.
	Path string
	// Templates are the contents of the tracked templates beside it.
	Templates [][]byte
	// ChoiceFor says what the user has chosen for a key.
	ChoiceFor func(key string) Choice
}

// Mask gives a file's keys, with stand-ins for all but the values that are surely no secret. found has the bound secrets.
func (d Dotenv) Mask(text []byte) (masked []byte, found []Secret) {
	inTemplate := map[[2]string]bool{}
	for _, template := range d.Templates {
		for _, a := range parseDotenv(string(template)) {
			inTemplate[[2]string{a.key, a.value}] = true
		}
	}
	masked = []byte(notice)
	for _, a := range parseDotenv(string(text)) {
		seed := d.Path + " " + a.key
		choice := d.ChoiceFor(a.key)
		written := a.written
		switch {
		case choice == Shown || a.value == "" || inTemplate[[2]string{a.key, a.value}]:
		case choice == Bound:
			written = Token(seed, a.value)
			found = append(found, Secret{StandIn: written, Value: a.value, Name: a.key})
		case !isSurelyPublic(a.key, a.value) || a.written == a.value && nextCommand().MatchString(a.value):
			written = quoteIfNeeded(shaped(seed, a.value))
		}
		masked = append(masked, strings.TrimLeft(a.lead, " \t")+written+"\n"...)
	}
	return masked, found
}

func quoteIfNeeded(value string) string {
	if strings.ContainsAny(value, "&?[]{} ") {
		return `"` + value + `"` // a shell may source the file
	}
	return value
}

var (
	// publicPrefixes start the keys whose values a framework puts into the pages that it builds.
	publicPrefixes = []string{"VITE_", "NEXT_PUBLIC_", "NUXT_PUBLIC_", "EXPO_PUBLIC_", "PUBLIC_", "REACT_APP_", "VUE_APP_", "GATSBY_"}
	booleans       = []string{"true", "false", "yes", "no", "on", "off", "0", "1"}
	modes          = []string{
		"development", "dev", "production", "prod", "staging", "test", "testing", "local", "preview", "sandbox",
		"trace", "debug", "info", "warn", "warning", "error", "verbose", "silent", "none", "null", "auto", "json", "utc",
	}
)

func isSurelyPublic(key, value string) bool {
	if slices.ContainsFunc(publicPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
		return !secrets.HoldsKnownToken([]byte(value))
	}
	lower := strings.ToLower(value)
	if slices.Contains(booleans, lower) || reference().MatchString(value) {
		return true
	}
	_, err := strconv.ParseUint(value, 10, 16)
	isPort := err == nil && slices.Contains(strings.Split(strings.ToUpper(key), "_"), "PORT")
	return !secrets.IsCredentialName(key) && (isPort || slices.Contains(modes, lower) || slices.Contains(localHosts, lower) || zoneOrRegion().MatchString(value))
}
