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
	// maxHeld bounds the matches that are remembered of a file's earlier content, in bytes.
	maxHeld = 16 << 20
)

var errTooLarge = errors.New("a file over " + strictyaml.SizeText(maxScan) + " cannot be scanned")

var chunks = sync.Pool{New: func() any { return new([chunk + 2*secrets.Reach]byte) }}

// find is a match. text is good only until the next.
type find struct {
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

// scan gives yield what it finds in and around a range, until that returns false.
func (s scanner) scan(file *io.SectionReader, from, to int64, yield func(find) bool) error {
	if to = min(to, file.Size()); to-from > maxScan {
		return errTooLarge
	}
	buf := chunks.Get().(*[chunk + 2*secrets.Reach]byte)
	defer chunks.Put(buf)
	for at := min(from, to); at == min(from, to) || at < to; at += chunk {
		start, end := max(at-secrets.Reach, 0), min(min(at+chunk, to)+secrets.Reach, file.Size())
		n, err := file.ReadAt(buf[:end-start], start)
		if err != nil && err != io.EOF {
			return err
		}
		data, last := buf[:n], start+int64(n) == file.Size() || err == io.EOF
		for m := range s.Find(data) {
			if m.Start == 0 && start > 0 || m.End == n && !last {
				continue // it may be the cut that makes it a match, and the neighbouring range has it whole
			}
			if s.byLine {
				m = wholeLine(data, m)
			}
			if !yield(find{m.Kind, start + int64(m.Start), data[m.Start:m.End]}) {
				return nil
			}
		}
	}
	return nil
}

// wholeLine takes in a bounded stretch on each side, so that a line reads the same from every range.
func wholeLine(data []byte, m secrets.Match) secrets.Match {
	const most = 200
	before, after := data[max(m.Start-most, 0):m.Start], data[m.End:min(m.End+most, len(data))]
	m.Start -= len(bytes.TrimLeft(before[bytes.LastIndexByte(before, '\n')+1:], " \t"))
	if i := bytes.IndexAny(after, "\r\n"); i >= 0 {
		after = after[:i]
	}
	m.End += len(after)
	return m
}

// first gives the kind of a match in the range of a transfer, or else in the whole file.
func (s scanner) first(a *Event, counts func(find) bool) (kind string, err error) {
	file, err := a.File()
	if err != nil {
		return "", err
	}
	from, to := int64(0), file.Size()
	if a.Stage == Transfer {
		from, to = a.Offset, a.Offset+a.Bytes
	}
	err = s.scan(file, from, to, func(f find) bool {
		if counts == nil || counts(f) {
			kind = f.kind
		}
		return kind == ""
	})
	return kind, err
}

// held is what a draft's earlier content and its kin match, in order.
type held struct {
	texts []string
	known bool
	err   error
}

// firstNew gives the kind of a match that a write or a save brings into a file. Siblings in skipped places excuse none.
func (s scanner) firstNew(a *Event, skipped paths) (string, error) {
	var earlier *held
	kind, err := s.first(a, func(f find) bool {
		if earlier = noteOf[held](a.Write, s); !earlier.known {
			earlier.learn(s, a.Write, skipped)
		}
		// A file that is being written anew has only the start of an old match, at first.
		i, exact := slices.BinarySearch(earlier.texts, string(f.text))
		return !exact && (a.Write.Unreadable || i == len(earlier.texts) || !strings.HasPrefix(earlier.texts[i], string(f.text)))
	})
	if kind != "" && earlier.err != nil {
		return "", earlier.err
	}
	return kind, err
}

func (h *held) learn(s scanner, d *PendingWrite, skipped paths) {
	size := 0
	add := func(file *io.SectionReader) error {
		return s.scan(file, 0, file.Size(), func(f find) bool {
			h.texts = append(h.texts, string(f.text))
			size += len(f.text)
			return size < maxHeld
		})
	}
	if h.known = true; d.Earlier != nil {
		var file *io.SectionReader
		if file, h.err = d.Earlier(); h.err == nil {
			h.err = add(file)
		}
	}
	if d.Siblings != nil {
		for path, file := range d.Siblings {
			if !skipped.has(path) {
				_ = add(file) // then its matches count as new
			}
		}
	}
	slices.Sort(h.texts)
}

func withArticle(kind string) string {
	if strings.ContainsAny(kind[:1], "AEIOUaeiou") || strings.HasPrefix(kind, "npm") || strings.HasPrefix(kind, "xAI") {
		return "an " + kind
	}
	return "a " + kind
}
