package gitrepo

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
)

// Staged is one entry of an index, without the times and sizes that git status refreshes.
type Staged struct {
	Path   string
	Object string
	Mode   int
	// Flags has the stage of a conflict, and marks such as assume-unchanged.
	Flags int
}

// gitlinkMode marks a submodule's commit, which is an object of another repository.
const gitlinkMode = 0o160000

// IsSubmodule reports whether the entry names another repository's commit.
func (s Staged) IsSubmodule() bool { return s.Mode == gitlinkMode }

// intentFlag marks an entry that git add -N has made. It lies among the extended flags.
const intentFlag = 0x2000 << 16

// IsIntent reports whether the entry only announces a file, whose object need not exist.
func (s Staged) IsIntent() bool { return s.Flags&intentFlag != 0 }

// ReadStaged returns the entries of an index file, or false if the file is not a valid index.
func ReadStaged(file io.Reader) ([]Staged, bool) {
	var signature [4]byte
	if _, err := io.ReadFull(file, signature[:]); err != nil || string(signature[:]) != "DIRC" {
		return nil, false
	}
	data, err := io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(signature[:]), file), maxBytes))
	if err != nil {
		return nil, false
	}
	x, err := parseAnyIndex(data)
	if err != nil {
		return nil, false
	}
	staged := make([]Staged, 0, len(x.entries))
	for _, e := range x.entries {
		staged = append(staged, Staged{Path: e.path, Object: hex.EncodeToString(e.object), Mode: e.mode, Flags: e.stateFlags})
	}
	if x.shared != "" {
		staged = append(staged, Staged{Path: "sharedindex." + x.shared + " without " + hex.EncodeToString(x.deleted)})
	}
	return staged, true
}

// Digest is the same for two indexes if one is only a refreshed copy of the other.
func Digest(staged []Staged) string {
	hash := sha256.New()
	for _, s := range staged {
		_, _ = fmt.Fprintf(hash, "%o %s %x %s\x00", s.Mode, s.Object, s.Flags, s.Path)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}
