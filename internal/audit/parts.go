package audit

import (
	"io"
	"os"
	"slices"
)

// Parts reads a log as one stream: the files that were set aside, then the
// present one. Read again after its end, it follows further rotations.
type Parts struct {
	path string
	file *os.File
	// number is the file's, or the one that it will get when it is set aside.
	number int
	// midLine says that the last byte read was no newline.
	midLine bool
}

// OpenParts opens the log at path.
func OpenParts(path string) (*Parts, error) {
	p := &Parts{path: path}
	return p, p.advance()
}

// advance opens the present file before it lists the others, so that a rotation in between skips nothing.
func (p *Parts) advance() error {
	file, err := os.Open(p.path)
	numbers, _ := setAsideNumbers(p.path) // in a folder that cannot be listed, none was set aside
	number := p.number + 1
	if i, _ := slices.BinarySearch(numbers, number); i < len(numbers) {
		_ = file.Close()
		number = numbers[i]
		file, err = os.Open(numbered(p.path, number))
	}
	if err == nil {
		_ = p.file.Close()
		p.file, p.number = file, number
	}
	return err
}

func (p *Parts) Read(buf []byte) (int, error) {
	n, err := p.read(buf)
	if n > 0 {
		p.midLine = buf[n-1] != '\n'
	}
	return n, err
}

func (p *Parts) read(buf []byte) (int, error) {
	for {
		n, err := p.file.Read(buf)
		if err != io.EOF || !p.superseded() {
			return n, err
		}
		// It may have grown just before it was set aside.
		if n, err = p.file.Read(buf); err != io.EOF {
			return n, err
		} else if p.midLine {
			return copy(buf, "\n"), nil // no line goes on in the next file
		} else if p.advance() != nil {
			return 0, io.EOF
		}
	}
}

func (p *Parts) superseded() bool {
	ours, err := p.file.Stat()
	named, missing := os.Stat(p.path)
	return err == nil && (missing != nil || !os.SameFile(ours, named))
}

// Name is that of the file that is being read.
func (p *Parts) Name() string { return p.file.Name() }

// Close releases the file that is being read.
func (p *Parts) Close() error { return p.file.Close() }
