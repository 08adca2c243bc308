package testbed

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"testing"
)

// Token returns a random string in the format of a classic GitHub token. It is generated so that the source holds none.
func Token() string {
	return "ghp_" + (rand.Text() + rand.Text())[:36]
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
