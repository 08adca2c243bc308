package staging

import (
	"cmp"
	"io"
	"os"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// chunkSize is the unit in which earlier content is saved.
const chunkSize = 64 << 10

// preImage is a file's content as it was when a transaction began.
// Only what is about to be overwritten is copied, so appending to a large file copies nothing.
type preImage struct {
	attr vfs.Attr
	// live reads the file itself.
	live io.ReaderAt
	// spool holds each saved chunk at its own offset. It is nil until there is one.
	spool *os.File
	saved map[int64]bool // by the chunk's index
}

// save copies the chunks that overlap a range to a nameless file in dir.
func (p *preImage) save(dir string, from, to int64) error {
	to = min(to, p.attr.Size)
	if from >= to {
		return nil
	}
	var buf []byte
	for chunk := from / chunkSize; chunk*chunkSize < to; chunk++ {
		if p.saved[chunk] {
			continue
		}
		if err := p.openSpool(dir); err != nil {
			return err
		}
		if buf == nil {
			buf = make([]byte, min(chunkSize, p.attr.Size))
		}
		n, err := p.live.ReadAt(buf[:p.lengthOf(chunk)], chunk*chunkSize)
		if err != nil && err != io.EOF {
			return err
		}
		if _, err := p.spool.WriteAt(buf[:n], chunk*chunkSize); err != nil {
			return err
		}
		p.saved[chunk] = true
	}
	return nil
}

func (p *preImage) lengthOf(chunk int64) int64 { return min(chunkSize, p.attr.Size-chunk*chunkSize) }

func (p *preImage) openSpool(dir string) (err error) {
	if p.spool != nil {
		return nil
	}
	if p.spool, err = os.CreateTemp(dir, "earlier"); err != nil {
		return err
	}
	p.saved = map[int64]bool{}
	return os.Remove(p.spool.Name())
}

// ReadAt reads each chunk from the spool if it has been saved, and otherwise from the file.
func (p *preImage) ReadAt(buf []byte, offset int64) (done int, err error) {
	for done < len(buf) && err == nil {
		at := offset + int64(done)
		source := p.live
		if p.saved[at/chunkSize] {
			source = p.spool
		}
		restOfChunk := int(chunkSize - at%chunkSize)
		var n int
		n, err = source.ReadAt(buf[done:min(len(buf), done+restOfChunk)], at)
		done += n
	}
	return done, err
}

func (p *preImage) content() (*io.SectionReader, error) {
	return io.NewSectionReader(p, 0, p.attr.Size), nil
}

// restore writes the saved chunks back, and gives the file its earlier size.
func (p *preImage) restore(file *os.File) (err error) {
	for chunk := range p.saved {
		saved := io.NewSectionReader(p.spool, chunk*chunkSize, p.lengthOf(chunk))
		_, copyErr := io.Copy(io.NewOffsetWriter(file, chunk*chunkSize), saved)
		err = cmp.Or(err, copyErr)
	}
	return cmp.Or(err, file.Truncate(p.attr.Size))
}

func (p *preImage) close() {
	if p.spool != nil {
		_ = p.spool.Close() // it has no name, and nothing more is read from it
	}
}
