package testbed

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"testing"
)

// Token is a fresh text with the shape of a classic GitHub token, made at run time so that none is committed.
func Token() string {
	return "ghp_" + (rand.Text() + rand.Text())[:36]
}

// PrivateKey is a fresh private key in PEM, ending in a newline.
func PrivateKey(t testing.TB) string {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(t, err)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	Must(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}
