package gate

import (
	"regexp"
	"strings"
	"sync"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// serial is the end of a name that holds a process id, a time or random digits. It is no extension, or a yes to one
// file would let a program be left beside it.
const serial = `(?:(?:[._-]\w+)*[._-](?:\d+|\w{3,}\d\w*|\w*\d\w{3,}))?$`

// temporaryNames are how tools name the files that they save through. The first group is the final name.
var temporaryNames = sync.OnceValue(func() (names struct{ plain, likely []*regexp.Regexp }) {
	for _, text := range []string{`^(.+)~$`, `^\.(.+)\.sw[a-px]x?$`, `^(.+?)\.te?mp` + serial, `^(.+)___jb_(tmp|old)___$`} {
		names.plain = append(names.plain, regexp.MustCompile(text))
	}
	// These are as often a file's real name, so they count only beside the file that they are named after.
	for _, text := range []string{`^(.+)(\.lock|-journal|-wal|-shm)$`, `^\.?(.+)\.(o?\w{6}|\d{4,})$`, `^\.?(.+?)([._-]te?mp[\w-]*` + serial + `)`} {
		names.likely = append(names.likely, regexp.MustCompile(text))
	}
	return names
})

// namelessTemporary matches those that say nothing of the final name: sed's, Python's, git's, Perl's, Rust's, GLib's, and vim's probe.
var namelessTemporary = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(sed\w{6}|tmp\w{8}(\.tmp)?|tmp_[a-z]+_\w{6}|XX\w{6}|\.tmp\w{6}|\.goutputstream-\w{6}|4913)$`)
})

// namedAfter gives the file of which a new name looks like the temporary, or "".
func (j *Judge) namedAfter(path string) string {
	dir, name := vfs.Split(path)
	names := temporaryNames()
	for _, pattern := range names.likely {
		if match := pattern.FindStringSubmatch(name); match != nil && !isWord(match[len(match)-1]) {
			if file, err := j.tree.Stat(vfs.Join(dir, match[1])); err == nil && file.IsRegular() {
				return vfs.Join(dir, match[1])
			}
		}
	}
	for _, pattern := range names.plain {
		if match := pattern.FindStringSubmatch(name); match != nil && match[1] != "." && match[1] != ".." {
			return vfs.Join(dir, match[1])
		}
	}
	return ""
}

// isWord tells an ending such as "backup" from random letters.
func isWord(ending string) bool { return strings.Trim(ending, "abcdefghijklmnopqrstuvwxyz") == "" }
