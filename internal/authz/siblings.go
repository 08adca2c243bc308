package authz

import (
	"io"
	"iter"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/staging/tempname"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// A temp file starts empty, so all its content looks new to a guard. The guard is therefore
// also given the files that it may be about to replace, whose content is not new.

// maxSiblingBytes bounds how much of those is read.
const maxSiblingBytes = 64 << 20

// SiblingsNamedLike gives the readable files beside path after which it may be named, as f.tmp and .f.swp are after f.
func (a *Authorizer) SiblingsNamedLike(path string) iter.Seq2[string, *io.SectionReader] {
	_, name := vfs.Split(path)
	return a.siblings(path, func(other string) bool { return tempname.Extends(name, other) })
}

// AllSiblings is for a temp file whose name says nothing, as sed's does.
func (a *Authorizer) AllSiblings(path string) iter.Seq2[string, *io.SectionReader] {
	return a.siblings(path, func(string) bool { return true })
}

func (a *Authorizer) siblings(path string, isWanted func(name string) bool) iter.Seq2[string, *io.SectionReader] {
	const leastCost = 4096 // so that empty files count too
	dir, name := vfs.Split(path)
	return func(yield func(string, *io.SectionReader) bool) {
		budget := int64(maxSiblingBytes)
		// A directory that cannot be read has no siblings to offer.
		_ = a.Tree.ReadDir(dir, func(e vfs.Entry) bool {
			sibling := vfs.Join(dir, e.Name)
			if e.Kind != syscall.S_IFREG || e.Name == name || !isWanted(e.Name) || !a.IsFullyReadable(sibling) {
				return true
			}
			file, size, err := a.Tree.OpenContent(sibling)
			if err != nil {
				return true
			}
			defer file.Close() //nolint:errcheck // only read
			if size > budget {
				return true
			}
			budget -= max(size, leastCost)
			return yield(sibling, io.NewSectionReader(file, 0, size)) && budget > 0
		})
	}
}

// IsFullyReadable reports whether the sandbox could learn all of a file's content by reading it.
func (a *Authorizer) IsFullyReadable(path string) bool {
	return a.AllowsFile(path, groups.Read) && !a.Pipeline.FiltersReads(path)
}
