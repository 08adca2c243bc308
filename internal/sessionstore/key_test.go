package sessionstore

import (
	"crypto/ed25519"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func signingKey(t *testing.T, dir string) ed25519.PrivateKey {
	t.Helper()
	key, err := SigningKey(dir)
	if err != nil {
		t.Error(err)
	}
	return key
}

func holdsPublicHalf(path string, key ed25519.PrivateKey) bool {
	public, err := ReadPublicKey(path)
	return err == nil && public.Equal(key.Public())
}

func TestSessionsThatStartAtOnceGetOnePrivateKey(t *testing.T) {
	dir := t.TempDir()
	keys := make([]ed25519.PrivateKey, 16)
	var starts sync.WaitGroup
	for i := range keys {
		starts.Go(func() { keys[i] = signingKey(t, dir) })
	}
	starts.Wait()
	for _, key := range keys {
		if !key.Equal(signingKey(t, dir)) || !holdsPublicHalf(PublicKeyPath(dir), key) {
			t.Fatal("a session signs with a key that is not in the files")
		}
	}
	if info, err := os.Stat(filepath.Join(dir, privateKeyFile)); err != nil || info.Mode() != 0o600 {
		t.Errorf("%v, %v", info, err)
	}
}

func TestALostHalfOfTheKeyIsReplaced(t *testing.T) {
	dir := t.TempDir()
	first := signingKey(t, dir)
	if os.Remove(PublicKeyPath(dir)) != nil || !first.Equal(signingKey(t, dir)) || !holdsPublicHalf(PublicKeyPath(dir), first) {
		t.Error("the public half did not come back")
	}
	if os.Remove(filepath.Join(dir, privateKeyFile)) != nil || !holdsPublicHalf(PublicKeyPath(dir), signingKey(t, dir)) {
		t.Error("the new key is not published")
	}
	if old, _ := filepath.Glob(PublicKeyPath(dir) + ".*"); len(old) != 1 || !holdsPublicHalf(old[0], first) {
		t.Errorf("the old public key is not kept: %q", old)
	}
}

func TestADamagedKeyIsAnErrorAndIsKept(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, privateKeyFile)
	if err := os.WriteFile(path, []byte("damaged"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := SigningKey(dir)
	if text, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), "restore it") || string(text) != "damaged" {
		t.Errorf("got %v, and the file holds %q", err, text)
	}
}
