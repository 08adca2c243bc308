package search

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/prefilter"
)

const (
	// chunkSize is how much a Scanner reads at a time, until a longer line makes it grow its buffer.
	chunkSize = 128 << 10
	// maxLine is the longest line that is matched whole. A longer one is matched in parts.
	maxLine = 8 << 20
	// byteOrderMark is stripped from the first line, where it would keep ^ from matching.
	byteOrderMark = "\xef\xbb\xbf"
)

// ErrBinary is the error for a file that has a zero byte in its first chunk.
var ErrBinary = errors.New("binary file")

// Scanner matches one file after another, and reuses its buffers. It is not safe for concurrent use.
type Scanner struct {
	*Matcher
	// Stop, if not nil, is called before each possible match. If it returns an error, the scan ends with that error.
	Stop func() error

	buf []byte
	// lower holds the current chunk in lower case, if the literals are folded.
	lower []byte
}

// NewScanner returns a Scanner for m's pattern.
func (m *Matcher) NewScanner() *Scanner { return &Scanner{Matcher: m, buf: make([]byte, chunkSize)} }

// ScanFile is Scan for a file that this process opens itself, outside the policy.
func (s *Scanner) ScanFile(path string, found func(number int, line []byte)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // only read
	return s.Scan(file, found)
}

// Scan calls found with each matching line of content and its number. The line is valid only during the call.
func (s *Scanner) Scan(content io.Reader, found func(number int, line []byte)) error {
	number := 1
	carried := 0 // the length of the unfinished line at the start of s.buf
	for isFirstChunk := true; ; isFirstChunk = false {
		n, err := io.ReadFull(content, s.buf[carried:])
		atEOF := err == io.EOF || err == io.ErrUnexpectedEOF
		if err != nil && !atEOF {
			return err
		}
		text := s.buf[:carried+n]
		if isFirstChunk {
			if bytes.IndexByte(text, 0) >= 0 {
				return ErrBinary
			}
			text = bytes.TrimPrefix(text, []byte(byteOrderMark))
		}
		end := bytes.LastIndexByte(text, '\n') + 1 // the end of the last whole line
		if atEOF || end == 0 && len(text) >= maxLine {
			end = len(text)
		}
		number, err = s.scanLines(text[:end], number, found)
		if err != nil || atEOF {
			return err
		}
		carried = copy(s.buf, text[end:])
		if carried == len(s.buf) {
			s.buf = slices.Grow(s.buf, carried)[:2*carried]
		}
	}
}

// scanLines matches text, which is whole lines. number is that of the first line, and the result is that of the line after the last.
func (s *Scanner) scanLines(text []byte, number int, found func(int, []byte)) (int, error) {
	searched := text
	if s.isFolded {
		s.lower = prefilter.Lower(s.lower, text)
		searched = s.lower
	}
	positions := slices.Repeat([]int{-1}, len(s.literals))
	counted := 0 // number is that of the line at this offset
	for from := 0; from < len(text); {
		if s.Stop != nil {
			if err := s.Stop(); err != nil {
				return number, err
			}
		}
		candidate := s.nextCandidate(searched, from, positions)
		if candidate == len(text) {
			break
		}
		start := from + bytes.LastIndexByte(text[from:candidate], '\n') + 1
		line, _, _ := bytes.Cut(text[start:], []byte{'\n'})
		if s.isLiteral || s.re.Match(bytes.TrimSuffix(line, []byte{'\r'})) {
			number += bytes.Count(text[counted:start], []byte{'\n'})
			counted = start
			found(number, line)
		}
		from = start + len(line) + 1
	}
	return number + bytes.Count(text[counted:], []byte{'\n'}), nil
}
