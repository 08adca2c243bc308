package gitrepo

import (
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"hash"
	"path/filepath"
	"strings"
)

// assumeValid is the bit in the first byte of an entry's flags that git update-index --assume-unchanged sets.
const assumeValid = 0x80

// NarrowIndex gives the path of a work tree's index, and a version of it with which git looks for
// changes only in the folder dir. git would otherwise take the files that it cannot see for deleted.
func NarrowIndex(top, dir string) (path string, narrowed []byte, err error) {
	git, err := gitDir(filepath.Join(top, ".git"))
	if err != nil {
		return "", nil, err
	}
	path = filepath.Join(git, "index")
	data, err := readRegularFile(path)
	if err != nil {
		return "", nil, err
	}
	prefix := strings.TrimPrefix(dir, top+"/") + "/"
	for _, checksum := range []hash.Hash{sha1.New(), sha256.New()} {
		x, ok := parseIndex(data, checksum.Size())
		if !ok || x.shared != "" {
			continue
		}
		body := data[:len(data)-checksum.Size()]
		for _, e := range x.entries {
			if !strings.HasPrefix(e.path, prefix) {
				body[len(body)-e.flagsAt] |= assumeValid
			}
		}
		checksum.Write(body)
		return path, checksum.Sum(body), nil
	}
	return "", nil, errors.New("the index is split, damaged, or of an unknown version")
}
