// Package standin makes the values and files that a sandbox gets in place of secrets.
//
// A stand-in has the length and the kind of its secret, and any well-known prefix. Nothing else in it depends on the secret,
// so it is the same in each session.
package standin

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/sandboxfs/sandboxfs/internal/guard/secrets"
)

const (
	// marker is in each stand-in whose alphabet allows it.
	marker = "standin"
	// minLength keeps a stand-in from occurring by chance in a request.
	minLength = 16
)

func compileOnce(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

var (
	number    = compileOnce(`^-?\d+(\.\d+)?$`)
	hexDigits = compileOnce(`^(0x)?[0-9a-fA-F]{16,}$`)
	uuid      = compileOnce(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)
	jwt       = compileOnce(`^eyJ[\w-]+\.[\w-]+\.[\w-]*$`)
	padded    = compileOnce(`^(base64:)?[\w+/-]{14,}(={1,2})$`)
	email     = compileOnce(`^[\w.+-]+@[\w-]+(\.[\w-]+)+$`)
	amount    = compileOnce(`(?i)^\d{1,4} ?(ms|[smhdwy]|[kmg]i?b?|b|(sec|second|min|minute|hour|day)s?)$`)
)

// filler gives hexadecimal digits that depend on seed alone.
func filler(seed string, length int) string {
	var text strings.Builder
	for i := 0; text.Len() < length; i++ {
		sum := sha256.Sum256(fmt.Append(nil, i, seed))
		text.WriteString(hex.EncodeToString(sum[:]))
	}
	return text.String()[:length]
}

// Token gives a stand-in that can be told from any other text, and is at least as long as the secret. seed names the secret.
func Token(seed, secret string) string {
	switch {
	case hexDigits().MatchString(secret):
		prefix := hexDigits().FindStringSubmatch(secret)[1]
		return prefix + filler(seed, len(secret)-len(prefix))
	case uuid().MatchString(secret):
		digits := filler(seed, 30)
		return digits[:8] + "-" + digits[8:12] + "-4" + digits[12:15] + "-8" + digits[15:18] + "-" + digits[18:]
	case jwt().MatchString(secret):
		encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
		start := encode(`{"alg":"HS256","typ":"JWT"}`) + "." + encode(`{"sub":"`+marker+`"}`) + "."
		return start + marked(seed, len(secret)-len(start))
	case padded().MatchString(secret):
		parts := padded().FindStringSubmatch(secret)
		// The last character before the padding must have its unused bits clear.
		return parts[1] + marked(seed, len(secret)-len(parts[1])-len(parts[2])-1) + "A" + parts[2]
	}
	prefix := secrets.KnownPrefix(secret)
	return prefix + marked(seed, len(secret)-len(prefix))
}

func marked(seed string, length int) string {
	return marker + filler(seed, max(length, minLength)-len(marker))
}

// IsIn reports whether a text has the word by which most stand-ins are known.
func IsIn(text []byte) bool { return standInWord().Match(text) }

var standInWord = compileOnce(marker + `([0-9a-f]{9}|\.invalid|@example\.invalid)`)

// shaped gives a stand-in that passes the usual validators for its secret.
func shaped(seed, secret string) string {
	switch {
	case number().MatchString(secret) && len(secret) < minLength, amount().MatchString(secret):
		return strings.Map(oneForDigit, secret)
	case number().MatchString(secret):
		return strings.Repeat("1", len(secret))
	case email().MatchString(secret):
		return marker + "@example.invalid"
	case strings.HasPrefix(secret, "{"):
		return "{}"
	case strings.HasPrefix(secret, "["):
		return "[]"
	}
	if strings.HasPrefix(secret, "http") && strings.Contains(secret, ",http") {
		urls := strings.Split(secret, ",")
		for i, url := range urls {
			urls[i] = shaped(fmt.Sprint(seed, i), url)
		}
		return strings.Join(urls, ",")
	}
	if url, isURL := forURL(seed, secret); isURL {
		return url
	}
	return Token(seed, secret)
}

func oneForDigit(r rune) rune {
	if '0' <= r && r <= '9' {
		return '1'
	}
	return r
}
