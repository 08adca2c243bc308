// Package search finds files by name and by content, under the policy.
package search

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"regexp/syntax"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/prefilter"
)

const (
	maxPattern = 4096
	// maxProgram bounds a compiled pattern, whose size multiplies the cost of every byte.
	maxProgram = 10_000
	chunkSize  = 128 << 10
	// maxLine is the longest line that is matched whole. A longer one is matched in parts.
	maxLine = 8 << 20
	// byteOrderMark is no part of the first line, where it would keep ^ from matching.
	byteOrderMark = "\xef\xbb\xbf"
)

// ErrBinary is for a file that holds a zero byte near its start.
var ErrBinary = errors.New("binary file")

// Matcher finds the lines that match one pattern. It is safe for concurrent use.
type Matcher struct {
	// Every match holds one of needles, if there are any. They are in lower case if folded.
	needles [][]byte
	folded  bool
	stretch *prefilter.Stretch // for a pattern without needles, if it has one
	// exact says that finding a needle is a match.
	exact bool
	re    *regexp.Regexp
}

// NewMatcher compiles a regular expression, or plain text if fixed.
func NewMatcher(pattern string, ignoreCase, fixed bool) (*Matcher, error) {
	if len(pattern) > maxPattern {
		return nil, fmt.Errorf("the pattern is longer than %d bytes; shorten it", maxPattern)
	}
	if fixed {
		pattern = regexp.QuoteMeta(pattern)
	}
	flags, prefix := syntax.Perl, ""
	if ignoreCase {
		flags, prefix = flags|syntax.FoldCase, "(?i)"
	}
	parsed, err := syntax.Parse(pattern, flags)
	if err != nil {
		return nil, fmt.Errorf("%w; patterns are RE2, much as for grep -E, and -F takes plain text", err)
	}
	if program, err := syntax.Compile(parsed.Simplify()); err != nil || len(program.Inst) > maxProgram {
		return nil, errors.New("the pattern is too complex; use fewer or smaller repetitions")
	}
	m := &Matcher{exact: parsed.Op == syntax.OpLiteral}
	m.needles, m.folded = prefilter.Of(parsed)
	m.exact = m.exact && len(m.needles) == 1 && len(m.needles[0]) == len(string(parsed.Rune))
	if m.needles == nil {
		m.stretch = prefilter.StretchOf(parsed)
	}
	m.re, err = regexp.Compile(prefix + pattern)
	return m, err
}

// Scanner matches one file after another with the same buffers.
type Scanner struct {
	*Matcher
	buf, lower []byte
	// Stop, if not nil, is asked between reads, and ends the scan with its error.
	Stop func() error
}

// NewScanner is for one goroutine.
func (m *Matcher) NewScanner() *Scanner { return &Scanner{Matcher: m, buf: make([]byte, chunkSize)} }

// Scan gives each matching line of content, with its number, to found. The line is valid only during the call.
func (s *Scanner) Scan(content io.Reader, found func(number int, line []byte)) error {
	for kept, number, first := 0, 1, true; ; first = false {
		n, err := io.ReadFull(content, s.buf[kept:])
		text, ended := s.buf[:kept+n], err == io.EOF || err == io.ErrUnexpectedEOF
		if err != nil && !ended {
			return err
		} else if first && bytes.IndexByte(text, 0) >= 0 {
			return ErrBinary
		} else if first {
			text = bytes.TrimPrefix(text, []byte(byteOrderMark))
		}
		whole := bytes.LastIndexByte(text, '\n') + 1
		if ended || whole == 0 && len(text) >= maxLine {
			whole = len(text)
		}
		if number, err = s.lines(text[:whole], number, found); err != nil || ended {
			return err
		}
		if kept = copy(s.buf, text[whole:]); kept == len(s.buf) {
			s.buf = slices.Grow(s.buf, kept)[:2*kept]
		}
	}
}

// lines matches whole lines, the first of which has this number, and gives the next number.
func (s *Scanner) lines(text []byte, number int, found func(int, []byte)) (int, error) {
	haystack := text
	if s.folded {
		s.lower = prefilter.Lower(s.lower, text)
		haystack = s.lower
	}
	next, counted := slices.Repeat([]int{-1}, len(s.needles)), 0
	for from := 0; from < len(text); {
		if s.Stop != nil {
			if err := s.Stop(); err != nil {
				return number, err
			}
		}
		at := s.candidate(haystack, from, next)
		if at == len(text) {
			break
		}
		start := from + bytes.LastIndexByte(text[from:at], '\n') + 1
		line, _, _ := bytes.Cut(text[start:], []byte{'\n'})
		if s.exact || s.re.Match(bytes.TrimSuffix(line, []byte{'\r'})) {
			number, counted = number+bytes.Count(text[counted:start], []byte{'\n'}), start
			found(number, line)
		}
		from = start + len(line) + 1
	}
	return number + bytes.Count(text[counted:], []byte{'\n'}), nil
}

// candidate is the first place, at or after from, where a match could be.
func (m *Matcher) candidate(haystack []byte, from int, next []int) int {
	if m.stretch != nil {
		return m.stretch.Find(haystack, from)
	} else if m.needles == nil {
		return from
	}
	return prefilter.Next(haystack, from, m.needles, next)
}

// ScanFile is Scan for a file that this process opens by its own rights.
func (s *Scanner) ScanFile(path string, found func(number int, line []byte)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // only read
	return s.Scan(file, found)
}
