package trust

// A repository's remotes count as the user's own settings, but a sandbox may add one too. It is then marked, for every root.

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/guard/secrets"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
)

var remoteKeys = []string{"remote.url", "remote.pushurl", "remote.proxy", "http.proxy", "lfs.url"}

// remotesIn gives the URLs in a git config, without their logins.
func remotesIn(config []byte) (urls []string) {
	entries, _ := gitrepo.ParseConfig(config) // git does not use one that it cannot parse
	for _, e := range entries {
		if slices.Contains(remoteKeys, e.Name()) {
			urls = append(urls, secrets.StripURLLogins(e.Value))
		}
	}
	return urls
}

func markFor(url string) (string, error) {
	stateDir, err := sessionstore.Path()
	return filepath.Join(stateDir, "trust", "remotes", fmt.Sprintf("%x", sha256.Sum256([]byte(url)))), err
}

// MarkNewRemotes is called before a sandbox's change to a git config reaches the host.
func MarkNewRemotes(before, after []byte) error {
	known := remotesIn(before)
	for _, url := range remotesIn(after) {
		if slices.Contains(known, url) {
			continue
		}
		mark, err := markFor(url)
		if err == nil {
			err = os.MkdirAll(filepath.Dir(mark), 0o700)
		}
		if err == nil {
			err = os.WriteFile(mark, nil, 0o600)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// OwnRemotes gives the URLs in a git config that no sandbox has written.
func OwnRemotes(config []byte) []string {
	return slices.DeleteFunc(remotesIn(config), func(url string) bool {
		mark, err := markFor(url)
		if err == nil {
			_, err = os.Stat(mark)
		}
		return !errors.Is(err, fs.ErrNotExist)
	})
}
