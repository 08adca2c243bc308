// Package tempname knows how tools name the temp files through which they save.
//
// A name decides how a question is put to a person, which earlier content a guard compares with, and under which name a hold
// is announced. It also helps to decide whether the question about a new file can wait for its rename: see package enforce.
// It never overrules a deny. The rights to rename and remove a temp file come from who created it: see package staging.
package tempname

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// In these patterns the first group is the final name, and any second is a serial.
var (
	surePatterns = compileOnce(
		`^(.+)~$`, `^\.(.+)\.sw[a-px]x?$`, `^(.+)___jb_(?:tmp|old)___$`,
		`^(.+)\.(\d+)\.te?mp$`, `^(.+)\.te?mp$`, `^(.+?)[._-]te?mp(?:_|(?:[.-]\w+)*[.-])(\w+)$`,
	)
	// These are as often a file's real name, so they count only beside the file that they are named after.
	likelyPatterns = compileOnce(
		`^(.+)(?:\.lock|-journal|-wal|-shm)$`, `^\.?(.+)\.(o?\w{6}|\d{4,})$`,
		`^\.?(.+)[._-]te?mp$`, `^\.?(.+)\.([\w-]+)\.te?mp$`, `^\.(.+?)[._-]te?mp(?:[\w.-]*[.-])?(\w+)$`,
	)
)

// anonymousPattern matches the names of sed, Python, git, Perl, Rust and GLib, and vim's probe.
var anonymousPattern = compileOnce(`^(sed\w{6}|tmp\w{8}(\.tmp)?|tmp_[a-z]+_\w{6}|XX\w{6}|\.tmp\w{6}|\.goutputstream-\w{6}|4913)$`)

// reservedPattern matches those names of git, Rust, GLib and vim that no person would give to a file.
var reservedPattern = compileOnce(`^(tmp_(obj|pack|idx|rev)_\w{6}|\.tmp\w{6}|\.goutputstream-\w{6}|4913)$`)

// randomPartPattern matches what mkstemp or one of its like may have put in place of XXXXXX.
var randomPartPattern = compileOnce(`\w{6,}`)

// compileOnce puts the work off, so that it does not slow every start of the program.
func compileOnce(texts ...string) func() []*regexp.Regexp {
	return sync.OnceValue(func() (patterns []*regexp.Regexp) {
		for _, text := range texts {
			patterns = append(patterns, regexp.MustCompile(text))
		}
		return patterns
	})
}

// IsAnonymous reports whether name is a temp file's, and says nothing of the final name.
func IsAnonymous(name string) bool { return anonymousPattern()[0].MatchString(name) }

// IsReserved reports whether name is one that only a tool's temp file has.
func IsReserved(name string) bool { return reservedPattern()[0].MatchString(name) }

// Templates gives the templates from which mkstemp could have made name, such as f.XXXXXX for f.a8Kq2z.
// A lock file has none, since it is there to stay.
func Templates(name string) (templates []string) {
	if strings.HasSuffix(name, ".lock") {
		return nil
	}
	const placeholder = "XXXXXX"
	for _, span := range randomPartPattern()[0].FindAllStringIndex(name, -1) {
		end := span[1]
		templates = append(templates, name[:end-len(placeholder)]+placeholder+name[end:])
	}
	return templates
}

// Final gives the name of the file that a temp file of this name is for, or "".
// exists reports whether the same directory has a regular file of some name.
func Final(name string, exists func(name string) bool) string {
	for _, pattern := range likelyPatterns() {
		if final := finalBy(pattern, name); final != "" && exists(final) {
			return final
		}
	}
	for _, pattern := range surePatterns() {
		if final := finalBy(pattern, name); final != "" {
			return final
		}
	}
	return ""
}

func finalBy(pattern *regexp.Regexp, name string) string {
	match := pattern.FindStringSubmatch(name)
	if match == nil || match[1] == "." || match[1] == ".." {
		return ""
	}
	if len(match) > 2 && !isSerial(match[2]) {
		return ""
	}
	return match[1]
}

// isSerial is true of a number, and of six or more characters that are no word such as "backup".
// It must be false of an extension, or a yes to one file would let a script be left beside it.
func isSerial(text string) bool {
	isNumber := strings.Trim(text, "0123456789") == ""
	isWord := strings.Trim(text, "abcdefghijklmnopqrstuvwxyz") == ""
	return isNumber || len(text) >= 6 && !isWord
}

// Extends reports whether name is other with some suffix, as f.tmp and .f.swp are of f. It is a wider test than [Final].
func Extends(name, other string) bool {
	const leadingMarks = ".#~_"
	suffix, found := strings.CutPrefix(strings.TrimLeft(name, leadingMarks), strings.TrimLeft(other, leadingMarks))
	if !found || suffix == "" {
		return false
	}
	first := rune(suffix[0])
	return !unicode.IsLetter(first) && !unicode.IsDigit(first)
}
