package sessionstore

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

const (
	privateKeyFile = "signing.key"
	publicKeyFile  = "signing.pub"
	maxKeyFileSize = 64 << 10
)

// SigningKey returns the key that signs logs, and makes it on first need. The state directory dir must exist.
func SigningKey(dir string) (ed25519.PrivateKey, error) {
	if key, err := readPrivateKey(dir); err == nil && isPublished(dir, key) {
		return key, nil
	}
	// Sessions that start at once must all end up with the key that is in the file.
	lock, err := acquireLock(dir)
	if err != nil {
		return nil, stateDirError(err)
	}
	defer releaseLock(lock)
	key, err := readPrivateKey(dir)
	if errors.Is(err, fs.ErrNotExist) {
		key, err = makeKey(dir)
	}
	if err != nil || isPublished(dir, key) {
		return key, err
	}
	return key, publishKey(dir, key)
}

// PublicKeyPath is where the public half of [SigningKey] is kept.
func PublicKeyPath(dir string) string { return filepath.Join(dir, publicKeyFile) }

// OtherKeys finds the private keys of the usual state directories besides dir: the default one, and those of systemd's instances.
func OtherKeys(dir string) []string {
	keys, _ := filepath.Glob("/var/lib/sandboxfs/*/sandboxfs/" + privateKeyFile) // the pattern is well formed
	if home, err := os.UserHomeDir(); err == nil {
		keys = append(keys, filepath.Join(home, defaultBase, "sandboxfs", privateKeyFile))
	}
	return slices.DeleteFunc(keys, func(path string) bool {
		_, err := os.Stat(path)
		return err != nil || resolve(filepath.Dir(path)) == resolve(dir)
	})
}

// isPublished reports whether signing.pub holds the public half of key.
func isPublished(dir string, key ed25519.PrivateKey) bool {
	public, err := ReadPublicKey(PublicKeyPath(dir))
	return err == nil && public.Equal(key.Public())
}

// publishKey writes signing.pub. It renames any earlier public key, which is still needed to verify older logs.
func publishKey(dir string, key ed25519.PrivateKey) error {
	path := PublicKeyPath(dir)
	if err := os.Rename(path, path+"."+newID(time.Now())); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return stateDirError(err)
	}
	der, _ := x509.MarshalPKIXPublicKey(key.Public()) // it fails only for an unknown type
	return savePEM(path, "PUBLIC KEY", der)
}

func makeKey(dir string) (ed25519.PrivateKey, error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	der, _ := x509.MarshalPKCS8PrivateKey(key) // it fails only for an unknown type
	return key, savePEM(filepath.Join(dir, privateKeyFile), "PRIVATE KEY", der)
}

// savePEM writes a key file atomically. It syncs, since a key file that a power cut left empty would stop every later session.
func savePEM(path, kind string, der []byte) error {
	draft, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".new")
	if err != nil {
		return stateDirError(err)
	}
	err = errors.Join(pem.Encode(draft, &pem.Block{Type: kind, Bytes: der}), draft.Sync(), draft.Close())
	if err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		_ = os.Remove(draft.Name())
		return stateDirError(err)
	}
	return nil
}

func readPrivateKey(dir string) (ed25519.PrivateKey, error) {
	path := filepath.Join(dir, privateKeyFile)
	block, err := readPEM(path)
	if err != nil {
		return nil, stateDirError(err)
	}
	parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
	if key, ok := parsed.(ed25519.PrivateKey); ok {
		return key, nil
	}
	return nil, fmt.Errorf("%s is not an Ed25519 private key in PEM; restore it, or remove it to have a new one made", quote.Single(path))
}

// ReadPublicKey reads a file such as the one at [PublicKeyPath].
func ReadPublicKey(path string) (ed25519.PublicKey, error) {
	const advice = "give --key the " + publicKeyFile + " from the state directory of the machine that wrote the log"
	block, err := readPEM(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the public key: %w; %s", err, advice)
	}
	parsed, _ := x509.ParsePKIXPublicKey(block.Bytes)
	if key, ok := parsed.(ed25519.PublicKey); ok {
		return key, nil
	}
	if strings.Contains(block.Type, "PRIVATE") {
		return nil, fmt.Errorf("%s is a private key, which should stay where it was made; %s", quote.Single(path), advice)
	}
	return nil, fmt.Errorf("%s is not an Ed25519 public key in PEM; %s", quote.Single(path), advice)
}

// readPEM returns an empty block for a file that holds none.
func readPEM(path string) (*pem.Block, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // only read
	text, err := io.ReadAll(io.LimitReader(file, maxKeyFileSize))
	if block, _ := pem.Decode([]byte(strings.TrimPrefix(string(text), "\ufeff"))); block != nil {
		return block, err
	}
	return &pem.Block{}, err
}
