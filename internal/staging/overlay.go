package staging

import "io"

// Overlay is a file as it would be with Data at Offset, whether or not that has been written there.
type Overlay struct {
	File   io.ReaderAt
	Size   int64
	Data   []byte
	Offset int64
}

// Content gives all of it.
func (o *Overlay) Content() (*io.SectionReader, error) { return io.NewSectionReader(o, 0, o.Size), nil }

// ReadAt always fills buf. Past the end of File, it reads zeros.
func (o *Overlay) ReadAt(buf []byte, start int64) (int, error) {
	end := start + int64(len(buf))
	dataEnd := o.Offset + int64(len(o.Data))
	if beforeEnd := min(end, o.Offset); start < beforeEnd {
		if err := o.readFile(buf[:beforeEnd-start], start); err != nil {
			return 0, err
		}
	}
	if afterStart := max(start, dataEnd); afterStart < end {
		if err := o.readFile(buf[afterStart-start:], afterStart); err != nil {
			return 0, err
		}
	}
	if from := max(start, o.Offset); from < min(end, dataEnd) {
		copy(buf[from-start:], o.Data[from-o.Offset:])
	}
	return len(buf), nil
}

func (o *Overlay) readFile(buf []byte, offset int64) error {
	n, err := o.File.ReadAt(buf, offset)
	if err != nil && err != io.EOF {
		return err
	}
	clear(buf[n:])
	return nil
}
