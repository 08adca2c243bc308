package gitrepo

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Staged is one entry of an index, without the times and sizes that git status refreshes.
type Staged struct {
	Path   string
	Object string
	Mode   int
	// Flags has the stage of a conflict, and marks such as assume-unchanged.
	Flags int
}

// The flags of an entry that is one side of a conflict, and of one that a sparse checkout leaves out of the work tree.
const (
	stageFlags       = 0x3000
	skipWorktreeFlag = 0x4000 << 16
)

// IsConflict reports whether the entry is one side of a conflict.
func (s Staged) IsConflict() bool { return s.Flags&stageFlags != 0 }

// IsSkipped reports whether git leaves the entry out of the work tree.
func (s Staged) IsSkipped() bool { return s.Flags&skipWorktreeFlag != 0 }

// Index is a git directory's index, for looking paths up.
type Index struct{ entries []entry }

// ReadIndex reads the index in a git directory. If nothing has been added yet, it is empty.
func ReadIndex(gitDir string) (*Index, error) {
	entries, err := readEntriesIn(gitDir)
	slices.SortStableFunc(entries, func(a, b entry) int { return strings.Compare(a.path, b.path) })
	return &Index{entries: entries}, err
}

func comparePath(e entry, path string) int { return strings.Compare(e.path, path) }

func (x *Index) find(path string) (entry, bool) {
	i, found := slices.BinarySearchFunc(x.entries, path, comparePath)
	if !found {
		return entry{}, false
	}
	return x.entries[i], true
}

// Find gives the first entry for a path from the top of the work tree.
func (x *Index) Find(path string) (Staged, bool) {
	e, found := x.find(path)
	return e.staged(), found
}

// Describes reports whether git has last seen a file of this size and time at path.
func (x *Index) Describes(path string, size, modified int64) bool {
	e, found := x.find(path)
	return found && int64(e.size) == size && int64(e.modified) == modified
}

func (e entry) staged() Staged {
	return Staged{Path: e.path, Object: hex.EncodeToString(e.object), Mode: e.mode, Flags: e.stateFlags}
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
		staged = append(staged, e.staged())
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
