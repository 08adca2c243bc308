package gate

import (
	"cmp"
	"io"
	"os"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// piece is the unit in which earlier content is set aside.
const piece = 64 << 10

// earlier is a file's content as it was when a save began. Only what the save is
// about to destroy is copied, so appending to a large file copies nothing.
type earlier struct {
	attr vfs.Attr
	// live is the file itself.
	live io.ReaderAt
	// aside holds each saved piece at its own offset. It is nil until there is one.
	aside *os.File
	saved map[int64]bool
}

// preserve sets aside what lies in a range, in a nameless file in dir.
func (e *earlier) preserve(dir string, from, to int64) (err error) {
	var buf []byte
	for n := from / piece; from < min(to, e.attr.Size) && n*piece < min(to, e.attr.Size); n++ {
		if e.saved[n] {
			continue
		}
		if e.aside == nil {
			if e.aside, err = os.CreateTemp(dir, "earlier"); err != nil {
				return err
			} else if e.saved, err = map[int64]bool{}, os.Remove(e.aside.Name()); err != nil {
				return err
			}
		}
		if buf == nil {
			buf = make([]byte, min(piece, e.attr.Size))
		}
		size, err := e.live.ReadAt(buf[:min(piece, e.attr.Size-n*piece)], n*piece)
		if err != nil && err != io.EOF {
			return err
		} else if _, err := e.aside.WriteAt(buf[:size], n*piece); err != nil {
			return err
		}
		e.saved[n] = true
	}
	return nil
}

func (e *earlier) ReadAt(buf []byte, offset int64) (done int, err error) {
	for done < len(buf) && err == nil {
		at, from := offset+int64(done), e.live
		if e.saved[at/piece] {
			from = e.aside
		}
		var n int
		n, err = from.ReadAt(buf[done:min(len(buf), done+int(piece-at%piece))], at)
		done += n
	}
	return done, err
}

func (e *earlier) content() (*io.SectionReader, error) {
	return io.NewSectionReader(e, 0, e.attr.Size), nil
}

// putBack undoes the save, in the file itself.
func (e *earlier) putBack(file *os.File) (err error) {
	for n := range e.saved {
		_, copyErr := io.Copy(io.NewOffsetWriter(file, n*piece), io.NewSectionReader(e.aside, n*piece, min(piece, e.attr.Size-n*piece)))
		err = cmp.Or(err, copyErr)
	}
	return cmp.Or(err, file.Truncate(e.attr.Size))
}

func (e *earlier) close() {
	if e.aside != nil {
		_ = e.aside.Close() // it has no name, and nothing more to give
	}
}

// overlay is a file with data in one place, which need not have been written there.
type overlay struct {
	file   io.ReaderAt
	size   int64
	data   []byte
	offset int64
}

func (o *overlay) content() (*io.SectionReader, error) { return io.NewSectionReader(o, 0, o.size), nil }

func (o *overlay) ReadAt(buf []byte, at int64) (int, error) {
	end, dataEnd := at+int64(len(buf)), o.offset+int64(len(o.data))
	for _, gap := range [...][2]int64{{at, min(end, o.offset)}, {max(at, dataEnd), end}} {
		if gap[0] < gap[1] {
			part := buf[gap[0]-at : gap[1]-at]
			n, err := o.file.ReadAt(part, gap[0])
			if err != nil && err != io.EOF {
				return 0, err
			}
			clear(part[n:]) // a hole
		}
	}
	if from := max(at, o.offset); from < min(end, dataEnd) {
		copy(buf[from-at:], o.data[from-o.offset:])
	}
	return len(buf), nil
}
