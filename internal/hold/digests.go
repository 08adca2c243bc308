package hold

import (
	"fmt"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

const (
	maxDigests = 2 * MaxEntries
	// settleTime is how long a file must have been unchanged before a further change is sure to give it another ctime.
	settleTime = 2 * time.Second
)

// fileState stands for a file's content without reading it.
type fileState struct {
	id    vfs.FileID
	ctime vfs.Time
	size  int64
}

// digests remembers the digests of files that have not changed since they were read.
type digests map[fileState]string

// of gives the digest of what a tree has at path. A file that cannot be read is known by its attributes instead.
func (d digests) of(t *tree.Tree, path string) string {
	attr, err := t.Stat(path)
	if isAbsent(err) {
		return ""
	}
	state := fileState{id: attr.FileID, ctime: attr.Ctime, size: attr.Size}
	if digest, isKnown := d[state]; isKnown {
		return digest
	}
	v, err := Read(t, path)
	if err != nil {
		return fmt.Sprintf("%o:%d:%d.%d", attr.Mode, attr.Size, attr.Mtime.Sec, attr.Mtime.Nsec)
	}
	digest := v.Digest()
	if len(d) == maxDigests {
		clear(d)
	}
	if v.IsFile() && time.Since(time.Unix(attr.Ctime.Sec, attr.Ctime.Nsec)) > settleTime {
		d[state] = digest
	}
	return digest
}
