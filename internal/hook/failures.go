package hook

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// maxScanned is how much of the end of each output is searched, and maxErrorLine how long a message may be.
	maxScanned   = 256 << 10
	maxErrorLine = 2000
	maxFailures  = 100
)

// These are how programs word ENOENT and EROFS, in lower case.
var (
	absentWords = []string{
		"no such file", "enoent", "nosuchfileexception", "does not exist", "directory nonexistent", "can't cd to", ": not found\n",
	}
	readOnlyWords = []string{"read-only file system", "erofs"}
)

// closingQuotes has the marks that programs put around a path.
var closingQuotes = map[rune]string{'\'': "'", '"': `"`, '`': "`'", '‘': "’", '“': "”"}

// failure is a program's complaint that a path is absent or read-only.
type failure struct {
	path     string
	readOnly bool
}

// failuresIn searches every string in the outcome of a call. Harnesses differ in the shape of
// that outcome, and Codex leaves out the exit status, so the messages are all there is to go by.
func failuresIn(outcomes ...json.RawMessage) (failures []failure) {
	for _, outcome := range outcomes {
		var value any
		_ = json.Unmarshal(outcome, &value) // an absent outcome has no strings
		for _, text := range stringsIn(value) {
			for line := range strings.Lines(text[max(0, len(text)-maxScanned):]) {
				found, ok := failureIn(strings.TrimSpace(line))
				if ok && len(failures) < maxFailures {
					failures = append(failures, found)
				}
			}
		}
	}
	return failures
}

func stringsIn(value any) (texts []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		for _, item := range value {
			texts = append(texts, stringsIn(item)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			texts = append(texts, stringsIn(value[key])...)
		}
	}
	return texts
}

// failureIn parses one error message. It takes the last path as the failed one, since a message often starts with the program's own path.
func failureIn(line string) (failure, bool) {
	if len(line) > maxErrorLine {
		return failure{}, false
	}
	lower := strings.ToLower(line) + "\n"
	isInLine := func(words string) bool { return strings.Contains(lower, words) }
	readOnly := slices.ContainsFunc(readOnlyWords, isInLine)
	if !readOnly && !slices.ContainsFunc(absentWords, isInLine) {
		return failure{}, false
	}
	paths := pathsIn(line)
	if len(paths) == 0 {
		return failure{}, false
	}
	path := paths[len(paths)-1]
	if strings.HasPrefix(line, path+": ") && isProgram(path) {
		return failure{}, false // the only path found is the program's, so the failed path is relative
	}
	return failure{path: path, readOnly: readOnly}, true
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// pathsIn finds the words of a message that may lead out of the root. A quoted one can hold spaces.
func pathsIn(line string) (paths []string) {
	for line != "" {
		line = strings.TrimLeft(line, " \t([=")
		ends := " \t"
		first, size := utf8.DecodeRuneInString(line)
		if closing, quoted := closingQuotes[first]; quoted {
			ends = closing
			line = line[size:]
		}
		end := strings.IndexAny(line, ends)
		if end < 0 {
			end = len(line)
		}
		word := strings.TrimRight(line[:end], ":,;.)]")
		if strings.HasPrefix(word, "/") || strings.HasPrefix(word, "~/") || strings.HasPrefix(word, "../") {
			paths = append(paths, word)
		}
		_, size = utf8.DecodeRuneInString(line[end:])
		line = line[end+size:]
	}
	return paths
}
