package gate

import (
	"io"
	"iter"
	"strings"
	"syscall"
	"unicode"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// maxKinBytes bounds the look at a temporary's neighbours.
const maxKinBytes = 64 << 20

// kin gives the files that a new one may be standing in for: a neighbour after which it is named,
// as f.tmp and .f.swp are, or if it is anonymous, as sed's temporaries are, any neighbour.
func (j *Judge) kin(path string, anonymous bool) iter.Seq2[string, *io.SectionReader] {
	dir, name := vfs.Split(path)
	return func(yield func(string, *io.SectionReader) bool) {
		budget := int64(maxKinBytes)
		_ = j.tree.ReadDir(dir, func(e vfs.Entry) bool { // then it has none
			neighbour := vfs.Join(dir, e.Name)
			if e.Kind != syscall.S_IFREG || e.Name == name || !anonymous && !namedAfter(name, e.Name) || !j.readable(neighbour) {
				return true
			}
			file, size, err := j.tree.OpenContent(neighbour)
			if err != nil {
				return true
			}
			defer file.Close() //nolint:errcheck // only read
			if size > budget {
				return true
			}
			budget -= max(size, 4096)
			return yield(neighbour, io.NewSectionReader(file, 0, size)) && budget > 0
		})
	}
}

func namedAfter(name, other string) bool {
	const marks = ".#~_"
	rest, found := strings.CutPrefix(strings.TrimLeft(name, marks), strings.TrimLeft(other, marks))
	return found && rest != "" && !unicode.IsLetter(rune(rest[0])) && !unicode.IsDigit(rune(rest[0]))
}

// readable reports whether the sandbox could learn all of a file's content by reading it.
func (j *Judge) readable(path string) bool {
	return j.allows(path, groups.Read, false) && !j.pipeline.FiltersReads(path)
}
