package scaffold

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	// maxEntries and maxFolders keep a folder of a million files from slowing the survey.
	maxEntries = 2000
	maxFolders = 200
	// maxListed is how many paths a rule names before wildcards stand in for their folders.
	maxListed = 6
)

// skippedFolders hold dependencies, build output or git's data, so their contents say nothing about the project.
var skippedFolders = []string{".git", "node_modules", ".venv", "venv", "vendor", "third_party", "third-party", "target", "dist", "build"}

// survey lists the top two levels of root, with a slash after each folder.
func survey(root string) []string {
	top := list(root, "")
	entries := slices.Clone(top)
	folders := 0
	for _, entry := range top {
		if name, isFolder := strings.CutSuffix(entry, "/"); isFolder && !slices.Contains(skippedFolders, name) && folders < maxFolders {
			entries = append(entries, list(root, entry)...)
			folders++
		}
	}
	return entries
}

// list leaves out symlinks, since a rule on one would not protect its target.
func list(root, folder string) (names []string) {
	dir, err := os.Open(filepath.Join(root, folder))
	if err != nil {
		return nil
	}
	defer dir.Close() //nolint:errcheck // only read
	entries, _ := dir.ReadDir(maxEntries)
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, folder+entry.Name()+"/")
		} else if entry.Type()&fs.ModeSymlink == 0 {
			names = append(names, folder+entry.Name())
		}
	}
	slices.Sort(names)
	return names
}

// markers are globs for the files and folders that prompt a suggestion. One that starts with ./ matches a path from the
// root, and any other a name at either of the two levels. One that ends in a slash matches folders, and any other
// matches files.
type markers []string

// matching returns the paths of the entries that match a marker.
func (s markers) matching(entries []string) (paths []string) {
	for _, entry := range entries {
		name, isFolder := strings.CutSuffix(entry, "/")
		if slices.ContainsFunc(s, func(marker string) bool {
			marker, forFolders := strings.CutSuffix(marker, "/")
			return forFolders == isFolder && matches(marker, name)
		}) {
			paths = append(paths, name)
		}
	}
	return paths
}

func matches(marker, name string) bool {
	marker, fromRoot := strings.CutPrefix(marker, "./")
	if !fromRoot {
		name = path.Base(name)
	}
	return doublestar.MatchUnvalidated(marker, name)
}

var plainName = regexp.MustCompile(`^[\w.-]+$`)

// patternsFor turns paths into patterns. It replaces a folder with * if its name would mean something else in a pattern
// or in YAML, or if there are too many paths. The last component matched a marker, and so is safe.
func patternsFor(paths []string) (patterns []string) {
	for _, pattern := range paths {
		if folder, name, nested := strings.Cut(pattern, "/"); nested {
			tooMany := len(paths) > maxListed && !strings.HasPrefix(folder, ".")
			if tooMany || folder == "sandbox" || !plainName.MatchString(folder) {
				pattern = "*/" + name
			}
		}
		if !slices.Contains(patterns, pattern) {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}
