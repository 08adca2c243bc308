package testbed

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	mathrand "math/rand/v2"
	"testing"
)

// Token returns a random string in the format of a classic GitHub token. It is generated so that the source holds none.
func Token() string {
	// The scanner tells tokens from words partly by their letter case, so both cases must occur as in a real token.
	const alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	body := make([]byte, 36)
	for i := range body {
		body[i] = alphabet[mathrand.IntN(len(alphabet))]
	}
	return "ghp_" + string(body)
}

// PrivateKey returns a new private key in PEM, ending in a newline.
func PrivateKey(t testing.TB) string {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(t, err)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	Must(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}
