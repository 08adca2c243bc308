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

// foreign folders hold what is not the project's own, so their contents say nothing about it.
var foreign = []string{".git", "node_modules", ".venv", "venv", "vendor", "third_party", "third-party", "target", "dist", "build"}

// survey lists the top two levels of root, with a slash after each folder.
func survey(root string) []string {
	top := list(root, "")
	entries, folders := slices.Clone(top), 0
	for _, entry := range top {
		if name, isFolder := strings.CutSuffix(entry, "/"); isFolder && !slices.Contains(foreign, name) && folders < maxFolders {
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

// signs are globs. One that starts with ./ is a path from the root, and any other a name at
// either level. One that ends in a slash is for folders, and any other for files.
type signs []string

// among gives the paths of the entries that show a sign.
func (s signs) among(entries []string) (paths []string) {
	for _, entry := range entries {
		name, isFolder := strings.CutSuffix(entry, "/")
		if slices.ContainsFunc(s, func(sign string) bool {
			sign, forFolders := strings.CutSuffix(sign, "/")
			return forFolders == isFolder && matches(sign, name)
		}) {
			paths = append(paths, name)
		}
	}
	return paths
}

func matches(sign, name string) bool {
	sign, fromRoot := strings.CutPrefix(sign, "./")
	if !fromRoot {
		name = path.Base(name)
	}
	return doublestar.MatchUnvalidated(sign, name)
}

var plainName = regexp.MustCompile(`^[\w.-]+$`)

// patternsFor puts a wildcard for any folder whose name would mean something else in a pattern
// or in YAML. The last name is one of the signs', and so is safe.
func patternsFor(paths []string) (patterns []string) {
	for _, pattern := range paths {
		if folder, name, nested := strings.Cut(pattern, "/"); nested {
			crowded := len(paths) > maxListed && !strings.HasPrefix(folder, ".")
			if crowded || folder == "sandbox" || !plainName.MatchString(folder) {
				pattern = "*/" + name
			}
		}
		if !slices.Contains(patterns, pattern) {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}
