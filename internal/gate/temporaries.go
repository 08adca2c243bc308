package gate

import (
	"regexp"
	"strings"
	"sync"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// temporaryNames are how tools name the files that they save through. The first group is the final name, and any second is a serial.
var temporaryNames = sync.OnceValue(func() (names struct{ plain, likely []*regexp.Regexp }) {
	for _, text := range []string{
		`^(.+)~$`, `^\.(.+)\.sw[a-px]x?$`, `^(.+)___jb_(?:tmp|old)___$`,
		`^(.+)\.(\d+)\.te?mp$`, `^(.+)\.te?mp$`, `^(.+?)[._-]te?mp(?:_|(?:[.-]\w+)*[.-])(\w+)$`,
	} {
		names.plain = append(names.plain, regexp.MustCompile(text))
	}
	// These are as often a file's real name, so they count only beside the file that they are named after.
	for _, text := range []string{
		`^(.+)(?:\.lock|-journal|-wal|-shm)$`, `^\.?(.+)\.(o?\w{6}|\d{4,})$`,
		`^\.?(.+)[._-]te?mp$`, `^\.?(.+)\.([\w-]+)\.te?mp$`, `^\.(.+?)[._-]te?mp(?:[\w.-]*[.-])?(\w+)$`,
	} {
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
		if final := finalName(pattern, name); final != "" {
			if file, err := j.tree.Stat(vfs.Join(dir, final)); err == nil && file.IsRegular() {
				return vfs.Join(dir, final)
			}
		}
	}
	for _, pattern := range names.plain {
		if final := finalName(pattern, name); final != "" {
			return vfs.Join(dir, final)
		}
	}
	return ""
}

// finalName gives the name that a temporary's is made from, or "". A serial is a number, or six or more characters that are no
// word such as "backup". So it is no extension, or a yes to one file would let a script be left beside it.
func finalName(pattern *regexp.Regexp, name string) string {
	match := pattern.FindStringSubmatch(name)
	if match == nil || match[1] == "." || match[1] == ".." {
		return ""
	}
	for _, serial := range match[2:] {
		if strings.Trim(serial, "0123456789") != "" && (len(serial) < 6 || strings.Trim(serial, "abcdefghijklmnopqrstuvwxyz") == "") {
			return ""
		}
	}
	return match[1]
}
