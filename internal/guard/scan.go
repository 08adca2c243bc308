package guard

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/internal/guard/secrets"
)

const (
	// chunk is how much is scanned at a time, so that memory does not grow with the file.
	chunk = 256 << 10
	// maxScan bounds a scan of a whole file, which may be a sparse one of any size.
	maxScan = 4 << 30
	// maxKnownBytes bounds the matches that are remembered of a file's earlier content, in bytes.
	maxKnownBytes = 16 << 20
)

// Values for the builtin argument of secrets.New.
const (
	withBuiltin    = true
	withoutBuiltin = false
)

var errTooLarge = errors.New("a file over " + strictyaml.SizeText(maxScan) + " cannot be scanned")

var chunks = sync.Pool{New: func() any { return new([chunk + 2*secrets.Reach]byte) }}

// finding is a match in a file. text is valid only until the next match is yielded.
type finding struct {
	kind   string
	offset int64
	text   []byte
}

// scanner finds matches in files.
type scanner struct {
	*secrets.Scanner
	// byLine widens each match to its whole line.
	byLine bool
}

// scan calls yield for each match in and around the range [from, to), until yield returns false.
func (s scanner) scan(file *io.SectionReader, from, to int64, yield func(finding) bool) error {
	to = min(to, file.Size())
	if to-from > maxScan {
		return errTooLarge
	}
	from = min(from, to)
	buf := chunks.Get().(*[chunk + 2*secrets.Reach]byte)
	defer chunks.Put(buf)
	// The loop runs once even for an empty range, to scan the bytes around it.
	for at := from; at == from || at < to; at += chunk {
		start := max(at-secrets.Reach, 0)
		end := min(min(at+chunk, to)+secrets.Reach, file.Size())
		n, err := file.ReadAt(buf[:end-start], start)
		if err != nil && err != io.EOF {
			return err
		}
		data := buf[:n]
		atEOF := start+int64(n) == file.Size() || err == io.EOF
		for m := range s.Find(data) {
			// A match at the buffer's edge may exist only because the text is cut there. The neighbouring chunk sees it whole.
			cutAtStart := m.Start == 0 && start > 0
			cutAtEnd := m.End == n && !atEOF
			if cutAtStart || cutAtEnd {
				continue
			}
			if s.byLine {
				m = wholeLine(data, m)
			}
			if !yield(finding{m.Kind, start + int64(m.Start), data[m.Start:m.End]}) {
				return nil
			}
		}
	}
	return nil
}

// wholeLine widens a match to its line. The widening is bounded, so that the result is the same in every chunk.
func wholeLine(data []byte, m secrets.Match) secrets.Match {
	const most = 200
	before := data[max(m.Start-most, 0):m.Start]
	after := data[m.End:min(m.End+most, len(data))]
	m.Start -= len(bytes.TrimLeft(before[bytes.LastIndexByte(before, '\n')+1:], " \t"))
	if i := bytes.IndexAny(after, "\r\n"); i >= 0 {
		after = after[:i]
	}
	m.End += len(after)
	return m
}

// first returns the kind of the first match for which counts is true, or "". A nil counts accepts every match.
// It scans the range of a transfer, and the whole file at any other stage.
func (s scanner) first(a *Event, counts func(finding) bool) (kind string, err error) {
	file, err := a.File()
	if err != nil {
		return "", err
	}
	from, to := int64(0), file.Size()
	if a.Stage == Transfer {
		from = a.Offset
		to = a.Offset + a.Bytes
	}
	err = s.scan(file, from, to, func(f finding) bool {
		if counts == nil || counts(f) {
			kind = f.kind
		}
		return kind == ""
	})
	return kind, err
}

// firstNew returns the kind of the first match that a write or a save brings into a file, or "".
// A match that is known only from a sibling in a skipped path counts as new.
func (s scanner) firstNew(a *Event, skipped paths) (string, error) {
	var known *knownMatches
	kind, err := s.first(a, func(f finding) bool {
		known = scratchOf[knownMatches](a.Write, s)
		if !known.loaded {
			known.load(s, a.Write, skipped)
		}
		i, exact := slices.BinarySearch(known.texts, string(f.text))
		if exact {
			return false
		}
		// A file that is being rewritten may so far hold only a prefix of an old match.
		// Accepting prefixes would let a writer who cannot read the file guess the match byte by byte.
		isPrefix := i < len(known.texts) && strings.HasPrefix(known.texts[i], string(f.text))
		return a.Write.Unreadable || !isPrefix
	})
	if kind != "" && known.err != nil {
		return "", known.err
	}
	return kind, err
}

// knownMatches are the matches in a file's earlier content and in its siblings. Writing one again is allowed.
type knownMatches struct {
	texts  []string // sorted
	loaded bool
	err    error
}

func (k *knownMatches) load(s scanner, write *PendingWrite, skipped paths) {
	k.loaded = true
	size := 0
	add := func(file *io.SectionReader) error {
		return s.scan(file, 0, file.Size(), func(f finding) bool {
			k.texts = append(k.texts, string(f.text))
			size += len(f.text)
			return size < maxKnownBytes
		})
	}
	if write.Earlier != nil {
		var file *io.SectionReader
		file, k.err = write.Earlier()
		if k.err == nil {
			k.err = add(file)
		}
	}
	if write.Siblings != nil {
		for path, file := range write.Siblings {
			if !skipped.has(path) {
				_ = add(file) // if a sibling cannot be read, its matches count as new
			}
		}
	}
	slices.Sort(k.texts)
}

func withArticle(kind string) string {
	if strings.ContainsAny(kind[:1], "AEIOUaeiou") || strings.HasPrefix(kind, "npm") || strings.HasPrefix(kind, "xAI") {
		return "an " + kind
	}
	return "a " + kind
}
