package audit

import (
	"io"
	"os"
	"slices"
)

// Segments reads a log as one stream: the rotated files, then the current one. If it is read again after its end, it
// follows further rotations.
type Segments struct {
	path string
	file *os.File
	// number is the open file's rotation number, or the number that it will get when it is rotated.
	number int
	// midLine says that the last byte read was no newline.
	midLine bool
}

// OpenSegments opens the log at path.
func OpenSegments(path string) (*Segments, error) {
	s := &Segments{path: path}
	return s, s.advance()
}

// advance moves to the next file. It opens the current file before it lists the rotated ones, so that a rotation in
// between skips nothing.
func (s *Segments) advance() error {
	file, err := os.Open(s.path)
	numbers, _ := rotatedNumbers(s.path) // a folder that cannot be listed is taken to have no rotated files
	number := s.number + 1
	if i, _ := slices.BinarySearch(numbers, number); i < len(numbers) {
		_ = file.Close()
		number = numbers[i]
		file, err = os.Open(numbered(s.path, number))
	}
	if err == nil {
		_ = s.file.Close()
		s.file = file
		s.number = number
	}
	return err
}

func (s *Segments) Read(buf []byte) (int, error) {
	n, err := s.read(buf)
	if n > 0 {
		s.midLine = buf[n-1] != '\n'
	}
	return n, err
}

func (s *Segments) read(buf []byte) (int, error) {
	for {
		n, err := s.file.Read(buf)
		if err != io.EOF || !s.superseded() {
			return n, err
		}
		// The file may have grown just before it was rotated.
		n, err = s.file.Read(buf)
		if err != io.EOF {
			return n, err
		}
		if s.midLine {
			return copy(buf, "\n"), nil // a line never continues in the next file
		}
		if s.advance() != nil {
			return 0, io.EOF
		}
	}
}

// superseded reports whether the log's path no longer names the open file.
func (s *Segments) superseded() bool {
	ours, err := s.file.Stat()
	named, missing := os.Stat(s.path)
	return err == nil && (missing != nil || !os.SameFile(ours, named))
}

// Name is that of the file that is being read.
func (s *Segments) Name() string { return s.file.Name() }

// Close releases the file that is being read.
func (s *Segments) Close() error { return s.file.Close() }
