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
	tops = slices.Compact(tops)
	return func(yield func(string, fs.FileMode) bool) {
		dirs := slices.Clone(tops)
		seen := 0
		for i := 0; i < len(dirs) && (i < len(tops) || seen < maxNearest); i++ {
			for entry := range entriesOf(filepath.Join(root, dirs[i])) {
				if i >= len(tops) && seen == maxNearest {
					return
				}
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

// entriesOf reads a directory in batches, so that a caller who stops early does not pay for a large one.
// It yields nothing for a directory that cannot be listed, since the sandbox cannot list it either.
func entriesOf(dir string) iter.Seq[fs.DirEntry] {
	const batchSize = 256
	return func(yield func(fs.DirEntry) bool) {
		file, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
		if err != nil {
			return
		}
		defer file.Close() //nolint:errcheck // only read
		for err == nil {
			var batch []fs.DirEntry
			batch, err = file.ReadDir(batchSize)
			for _, entry := range batch {
				if !yield(entry) {
					return
				}
			}
		}
	}
}
