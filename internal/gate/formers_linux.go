package gate

import (
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

const (
	// Tools that remove a file and create it anew do so at once, a file at a time.
	formerTime = 2 * time.Second
	maxFormers = 64
)

// former is a file that has just lost its name. If that is created anew, it is the earlier content.
type former struct {
	path string
	ref  tree.File
	attr vfs.Attr
	lost time.Time
	// mover is set if it was only renamed, as vim does. It then counts for that program alone.
	mover *creator
	// reader is opened on first need.
	reader *os.File
}

func (f *former) content() (_ *io.SectionReader, err error) {
	if f.reader == nil {
		f.reader, err = f.ref.OpenAsOwner()
	}
	return io.NewSectionReader(f.reader, 0, f.attr.Size), err
}

func (f *former) close() {
	if f == nil {
		return
	}
	if f.ref.Close(); f.reader != nil {
		_ = f.reader.Close() // only read
	}
}

type formerTable struct {
	mu      sync.Mutex
	files   []*former // oldest first
	sweeper *time.Timer
}

// holdFormer gives nil unless the file at path is one whose content is guarded.
func (g *Gate) holdFormer(dir *tree.Folder, name, path string, attr *vfs.Attr) *former {
	if !attr.IsRegular() || attr.Size == 0 || g.options.AuditOnly || g.judge().pipeline.Needs(path)&guard.Writes == 0 {
		return nil
	}
	ref, err := dir.Ref(name)
	if err != nil {
		return nil // it is gone already
	}
	return &former{path: path, ref: ref, attr: *attr}
}

// add takes f over. It keeps it only if the name was indeed lost.
func (t *formerTable) add(f *former, lost bool) {
	if f == nil {
		return
	} else if !lost {
		f.close()
		return
	}
	t.take(f.path, nil).close()
	t.mu.Lock()
	defer t.mu.Unlock()
	f.lost = time.Now()
	t.files = append(t.files, f)
	t.drop(len(t.files) - maxFormers)
	if t.sweeper == nil {
		t.sweeper = time.AfterFunc(formerTime, t.sweep)
	}
}

// take gives what has just been at path, if by may count on it.
func (t *formerTable) take(path string, by *creator) *former {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.IndexFunc(t.files, func(f *former) bool { return f.path == path && (f.mover == nil || by == nil || *f.mover == *by) })
	if i < 0 {
		return nil
	}
	f := t.files[i]
	t.files = slices.Delete(t.files, i, i+1)
	return f
}

// drop closes the oldest n. It needs mu.
func (t *formerTable) drop(n int) {
	for ; n > 0; n-- {
		t.files[0].close()
		t.files = slices.Delete(t.files, 0, 1)
	}
}

func (t *formerTable) sweep() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(t.files) > 0 && time.Since(t.files[0].lost) >= formerTime {
		t.drop(1)
	}
	if t.sweeper = nil; len(t.files) > 0 {
		t.sweeper = time.AfterFunc(formerTime, t.sweep)
	}
}

func (t *formerTable) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.drop(len(t.files))
}
