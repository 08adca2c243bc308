package conversation

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// records is what one import leaves for the next.
type records struct {
	// Headers caches each host transcript's header, so that other projects' transcripts are opened only once.
	Headers map[string]header `json:"headers,omitempty"`
	// Copies describes each imported conversation, by the host's name for it.
	Copies map[string]copyRecord `json:"copies,omitempty"`
	// Notes holds the host's text of each note when it was last merged, by its private path.
	Notes map[string]string `json:"notes,omitempty"`
	// Unindexed lists the keys of the Copies that Codex's index has yet to be told of.
	Unindexed []string `json:"unindexed,omitempty"`
	// Database is the version of opencode's host database at the last import without a failure.
	Database string `json:"database,omitempty"`

	loaded []byte
}

// copyRecord describes a conversation on both sides, just after it was copied.
// A version is any string that changes when the conversation does.
type copyRecord struct {
	// ID is the copy's ID. It differs from the host's once both sides have continued the conversation.
	ID             string `json:"id"`
	HostVersion    string `json:"host_version"`
	PrivateVersion string `json:"private_version"`
	// Path is the copy's place in the private folder, and Digest the SHA-256 of the host's transcript.
	// Both are empty for a conversation in a database.
	Path   string `json:"path,omitempty"`
	Digest string `json:"digest,omitempty"`
}

func loadRecords(path string) (*records, error) {
	r := &records{
		Headers: map[string]header{},
		Copies:  map[string]copyRecord{},
		Notes:   map[string]string{},
		loaded:  []byte("{}"),
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, r); err != nil {
		return nil, fmt.Errorf("%s is damaged; remove it to import conversations again: %w", path, err)
	}
	r.loaded = data
	return r, nil
}

// save writes the records if they have changed.
func (r *records) save(path string) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if bytes.Equal(data, r.loaded) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func fileVersion(info fs.FileInfo) string {
	return fmt.Sprintf("%d@%d", info.Size(), info.ModTime().UnixNano())
}
