package audit

import (
	"io"
	"os"
	"slices"
)

// Parts reads a log as one stream: the rotated files, then the current one. If it is read again after its end, it
// follows further rotations.
type Parts struct {
	path string
	file *os.File
	// number is the open file's rotation number, or the number that it will get when it is rotated.
	number int
	// midLine says that the last byte read was no newline.
	midLine bool
}

// OpenParts opens the log at path.
func OpenParts(path string) (*Parts, error) {
	p := &Parts{path: path}
	return p, p.advance()
}

// advance moves to the next file. It opens the current file before it lists the rotated ones, so that a rotation in
// between skips nothing.
func (p *Parts) advance() error {
	file, err := os.Open(p.path)
	numbers, _ := rotatedNumbers(p.path) // a folder that cannot be listed is taken to have no rotated files
	number := p.number + 1
	if i, _ := slices.BinarySearch(numbers, number); i < len(numbers) {
		_ = file.Close()
		number = numbers[i]
		file, err = os.Open(numbered(p.path, number))
	}
	if err == nil {
		_ = p.file.Close()
		p.file = file
		p.number = number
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
		// The file may have grown just before it was rotated.
		n, err = p.file.Read(buf)
		if err != io.EOF {
			return n, err
		}
		if p.midLine {
			return copy(buf, "\n"), nil // a line never continues in the next file
		}
		if p.advance() != nil {
			return 0, io.EOF
		}
	}
}

// superseded reports whether the log's path no longer names the open file.
func (p *Parts) superseded() bool {
	ours, err := p.file.Stat()
	named, missing := os.Stat(p.path)
	return err == nil && (missing != nil || !os.SameFile(ours, named))
}

// Name is that of the file that is being read.
func (p *Parts) Name() string { return p.file.Name() }

// Close releases the file that is being read.
func (p *Parts) Close() error { return p.file.Close() }
