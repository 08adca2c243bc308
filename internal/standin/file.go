package standin

import (
	"bytes"
	"encoding/pem"
	"path"
	"slices"
	"strings"
)

// MaxFileSize bounds a file that gets stand-ins. A larger one cannot be read at all.
const MaxFileSize = 1 << 20

const npmrc = ".npmrc"

// IsDotenv reports whether a credential file at this path has lines of KEY=VALUE.
func IsDotenv(file string) bool {
	name := path.Base(file)
	return strings.HasPrefix(name, ".env") || strings.HasPrefix(name, ".dev.vars") || strings.HasSuffix(name, ".env") || name == ".flaskenv"
}

// HasMask reports whether the sandbox can be shown something in place of a credential file at this path.
func HasMask(file string) bool {
	return IsDotenv(file) || path.Base(file) == npmrc || path.Ext(file) == ".pem"
}

// MaskFile gives what the sandbox is shown of such a file. ok is false if it is shown nothing.
func MaskFile(d Dotenv, text []byte) (masked []byte, found []Secret, ok bool) {
	switch {
	case IsDotenv(d.Path):
		masked, found = d.Mask(text)
		return masked, found, true
	case path.Base(d.Path) == npmrc:
		masked, found = MaskNpmrc(d.Path, text)
		return masked, found, true
	}
	return text, nil, hasOnlyCertificates(text)
}

func hasOnlyCertificates(text []byte) bool {
	blocks := 0
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if !slices.Contains([]string{"CERTIFICATE", "CERTIFICATE REQUEST", "PUBLIC KEY", "RSA PUBLIC KEY", "X509 CRL"}, block.Type) {
			return false
		}
		blocks++
	}
	return blocks > 0 && blocks == bytes.Count(text, []byte("-----BEGIN"))
}
