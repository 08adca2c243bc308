package jail

// A file that output is redirected to belongs to the host, yet the command has its descriptor, and so can change its mode.
// A pipe in the file's place would prevent that, but Node writes to a pipe in the background, and drops the rest when it exits.
//
// So the command may not use the setuid bit at all, and the file gets its mode back at the end. Until then nobody can
// execute it, because the server has it open for writing.

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// outputFile is a regular file on standard output or standard error, with its mode from before the command.
type outputFile struct {
	file *os.File
	mode fs.FileMode
}

func outputFiles() (files []outputFile) {
	for _, file := range []*os.File{os.Stdout, os.Stderr} {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			files = append(files, outputFile{file, info.Mode()})
		}
	}
	return files
}

// restoreModes must be called when nothing is left inside.
func restoreModes(files []outputFile) error {
	var failures []error
	for _, f := range files {
		info, err := f.file.Stat()
		if err == nil && info.Mode() != f.mode {
			err = f.file.Chmod(f.mode)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("cannot restore the mode of the output file: %w; check it with ls -l", err))
		}
	}
	return errors.Join(failures...)
}
