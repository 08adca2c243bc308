// Package trust stores what the user has trusted of each root. It lies in the state directory, which no sandbox can see:
//
//	trust/DIGEST.json   one Record, named after the SHA-256 of its root's path
//	trust/remotes/DIGEST  an empty file for each URL that a sandbox has put into a git config
package trust

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
)

// Record is what was trusted of one root.
type Record struct {
	Root quote.Text `json:"root"`
	// Files are the root's policy and all that it loads.
	Files []File `json:"files,omitempty"`
	// Keys are the tracked credential files whose keys the sandbox may see.
	Keys []File `json:"keys,omitempty"`
}

// File is one file as it was when it was trusted. A path in the root is relative to it.
type File struct {
	Path   quote.Text `json:"path"`
	SHA256 string     `json:"sha256"`
}

func pathFor(stateDir, root string) string {
	return filepath.Join(stateDir, "trust", fmt.Sprintf("%x.json", sha256.Sum256([]byte(root))))
}

// Read gives a root's record. One that is absent or damaged trusts nothing.
func Read(root string) Record {
	stateDir, err := sessionstore.Path()
	if err != nil {
		return Record{}
	}
	var record Record
	text, err := os.ReadFile(pathFor(stateDir, root))
	if err != nil || json.Unmarshal(text, &record) != nil {
		return Record{}
	}
	return record
}

// Write stores a record, in place of its root's earlier one.
func Write(record Record) error {
	stateDir, err := sessionstore.Dir()
	if err != nil {
		return err
	}
	text, err := json.Marshal(record)
	if err != nil {
		return err
	}
	path := pathFor(stateDir, string(record.Root))
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}

// Revoke removes a root's record, and reports whether there was one.
func Revoke(root string) (bool, error) {
	stateDir, err := sessionstore.Path()
	if err == nil {
		err = os.Remove(pathFor(stateDir, root))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}
