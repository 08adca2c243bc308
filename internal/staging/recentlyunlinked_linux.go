package staging

import (
	"cmp"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/clock"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Tools that remove a file and create it anew do so at once, and one file at a time.
const (
	unlinkedTTL = 2 * time.Second
	maxUnlinked = 64
)

// UnlinkedFile is a file that has just lost its name. A nil UnlinkedFile stands for none.
type UnlinkedFile struct {
	Path string
	// Ref keeps the file alive. Close closes it.
	Ref  tree.File
	Attr vfs.Attr
	// RenamedBy is set if the file was only renamed, as vim does. It then counts for that process alone.
	RenamedBy *ProcessKey

	unlinked time.Time
	// reader is opened when it is first needed.
	reader *os.File
}

// Content gives the file's content.
func (f *UnlinkedFile) Content() (_ *io.SectionReader, err error) {
	if f.reader == nil {
		f.reader, err = f.Ref.OpenAsOwner()
	}
	return io.NewSectionReader(f.reader, 0, f.Attr.Size), err
}

// Close lets the file go.
func (f *UnlinkedFile) Close() {
	if f == nil {
		return
	}
	f.Ref.Close()
	if f.reader != nil {
		_ = f.reader.Close() // only read
	}
}

// Recreate makes a copy of the file, with its metadata, under name in dir.
func (f *UnlinkedFile) Recreate(dir tree.WritableFolder, name string) error {
	content, err := f.Content()
	if err != nil {
		return err
	}
	file, err := dir.Create(name, syscall.O_WRONLY, vfs.CreateSpec{Mode: syscall.S_IFREG | 0o600}, nil)
	if err != nil {
		return err
	}
	defer file.Close()
	writer, err := file.Dup()
	if err != nil {
		return err
	}
	_, err = io.Copy(writer, content)
	file.GiveTo(f.Attr.Owner)
	f.copyXattrs(file)
	mode := f.Attr.Mode &^ (syscall.S_IFMT | vfs.SetIDBits(f.Attr.Mode))
	return cmp.Or(err, file.Chmod(mode), file.SetTimes(&f.Attr.Atime, &f.Attr.Mtime), writer.Close())
}

// copyXattrs ignores errors, since the content matters more.
func (f *UnlinkedFile) copyXattrs(to tree.WritableFile) {
	const maxXattr = 64 << 10
	names, _ := f.Ref.ListXattr()
	value := make([]byte, maxXattr)
	for name := range strings.SplitSeq(string(names), "\x00") {
		if n, err := f.Ref.GetXattr(name, value); err == nil && vfs.IsChangeableXattr(name) {
			_ = to.SetXattr(name, value[:n], 0)
		}
	}
}

// RecentlyUnlinked keeps unlinked files for two seconds. It is safe for concurrent use.
type RecentlyUnlinked struct {
	clock clock.Clock

	mu      sync.Mutex      // guards all below
	files   []*UnlinkedFile // the oldest first
	sweeper clock.Timer     // set while there are files
}

// NewRecentlyUnlinked gives an empty table.
func NewRecentlyUnlinked(c clock.Clock) *RecentlyUnlinked { return &RecentlyUnlinked{clock: c} }

// Add takes f over, in place of any earlier file of its path.
func (t *RecentlyUnlinked) Add(f *UnlinkedFile) {
	if f == nil {
		return
	}
	t.take(func(other *UnlinkedFile) bool { return other.Path == f.Path }).Close()
	t.mu.Lock()
	defer t.mu.Unlock()
	f.unlinked = t.clock.Now()
	t.files = append(t.files, f)
	for len(t.files) > maxUnlinked {
		t.dropOldest()
	}
	if t.sweeper == nil {
		t.sweeper = t.clock.AfterFunc(unlinkedTTL, t.sweep)
	}
}

// Take hands over the file that was at path, if that counts for the process which is filling the name.
func (t *RecentlyUnlinked) Take(path string, by ProcessKey) *UnlinkedFile {
	return t.take(func(f *UnlinkedFile) bool { return f.Path == path && (f.RenamedBy == nil || *f.RenamedBy == by) })
}

func (t *RecentlyUnlinked) take(isWanted func(*UnlinkedFile) bool) *UnlinkedFile {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.IndexFunc(t.files, isWanted)
	if i < 0 {
		return nil
	}
	f := t.files[i]
	t.files = slices.Delete(t.files, i, i+1)
	return f
}

// dropOldest needs mu.
func (t *RecentlyUnlinked) dropOldest() {
	t.files[0].Close()
	t.files = slices.Delete(t.files, 0, 1)
}

func (t *RecentlyUnlinked) sweep() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(t.files) > 0 && t.clock.Now().Sub(t.files[0].unlinked) >= unlinkedTTL {
		t.dropOldest()
	}
	t.sweeper = nil
	if len(t.files) > 0 {
		t.sweeper = t.clock.AfterFunc(unlinkedTTL, t.sweep)
	}
}

// Close lets all the files go.
func (t *RecentlyUnlinked) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(t.files) > 0 {
		t.dropOldest()
	}
}
