package guard

import (
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"
)

// maxNearest bounds NearestEntries, so that a large tree does not delay a session's start.
const maxNearest = 5000

// NearestEntries yields paths in root, with their types: all those in the folders tops, and then those beneath them,
// level by level, until there have been maxNearest. It does not enter git's or installed packages' folders.
func NearestEntries(root string, tops ...string) iter.Seq2[string, fs.FileMode] {
	const allEntries = -1
	tops = slices.Compact(tops)
	return func(yield func(string, fs.FileMode) bool) {
		dirs := slices.Clone(tops)
		seen := 0
		for i := 0; i < len(dirs) && (i < len(tops) || seen < maxNearest); i++ {
			limit := maxNearest - seen
			if i < len(tops) {
				limit = allEntries
			}
			for _, entry := range readEntries(filepath.Join(root, dirs[i]), limit) {
				seen++
				name := entry.Name()
				file := path.Join(dirs[i], name)
				if !yield(file, entry.Type()) {
					return
				}
				if entry.IsDir() && name != ".git" && !slices.Contains(dependencyFolders, name) && !slices.Contains(tops, file) {
					dirs = append(dirs, file)
				}
			}
		}
	}
}

// readEntries gives nothing for a directory that cannot be listed, since the sandbox cannot list it either.
func readEntries(dir string, limit int) []fs.DirEntry {
	file, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil
	}
	defer file.Close() //nolint:errcheck // only read
	entries, _ := file.ReadDir(limit)
	return entries
}
