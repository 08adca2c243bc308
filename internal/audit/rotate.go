package audit

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Rotation says when a log's file is renamed to FILE.1, FILE.2 and so on. The numbers only grow, so a file is renamed
// once and a log collector never loses its place.
type Rotation struct {
	// MaxSize is the size in bytes at which the file is rotated, or 0 for never.
	MaxSize int64
	// Keep is how many rotated files are kept, or 0 for all.
	Keep int
}

// rotating is a lineFile that is replaced by a new one when it is full. Log.mu guards it.
type rotating struct {
	*lineFile
	Rotation
	// rotationNote is set by a rotation, and cleared once a seal has recorded it.
	rotationNote *rotationNote
}

// rotationNote is what a seal records about a rotation. It lets a verifier tell the files that Keep deleted from those
// that someone removed.
type rotationNote struct {
	// Left is the number of the part that holds the session's line before this one.
	Left int `json:"left"`
	// Deleted is the highest number among the files that exceed Keep, and so are deleted.
	Deleted int `json:"deleted"`
}

func newRotating(file *lineFile, rotation Rotation) (sink, error) {
	if info, err := os.Lstat(file.Name()); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(fmt.Errorf("%s is not a plain file, so it cannot be rotated", file.Name()), file.Close())
	}
	return &rotating{lineFile: file, Rotation: rotation}, nil
}

// rotateIfFull reads the file's size on every call, since another session may share the file.
func (r *rotating) rotateIfFull() error {
	size, err := r.Seek(0, io.SeekEnd)
	if err != nil || size < r.MaxSize {
		return err
	}
	return r.rotate()
}

func (r *rotating) rotate() error {
	full := r.lineFile
	if err := unix.Flock(int(full.Fd()), unix.LOCK_EX); err != nil {
		return err
	}
	err := errors.Join(r.renameFull(), unix.Flock(int(full.Fd()), unix.LOCK_UN))
	if err == nil {
		err = r.noteRotation()
	}
	if err != nil {
		return err
	}
	fresh, err := openLineFile(full.Name())
	if err != nil {
		return err
	}
	r.lineFile = fresh
	return full.Close()
}

// renameFull gives the full file the next number, and deletes the oldest files beyond Keep. It does nothing if another
// session has already rotated the file.
func (r *rotating) renameFull() error {
	ours, err := r.Stat()
	if err != nil {
		return err
	}
	named, err := os.Stat(r.Name())
	replaced := err == nil && !os.SameFile(ours, named)
	if replaced || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	numbers, err := rotatedNumbers(r.Name())
	if err != nil {
		return err
	}
	next := slices.Max(append(numbers, 0)) + 1
	numbers = append(numbers, next)
	err = os.Rename(r.Name(), numbered(r.Name(), next))
	for ; err == nil && r.Keep > 0 && len(numbers) > r.Keep; numbers = numbers[1:] {
		err = os.Remove(numbered(r.Name(), numbers[0]))
	}
	return err
}

// noteRotation prepares the note for the next seal. It searches the rotated files for the full one, since another
// session may have renamed or deleted it.
func (r *rotating) noteRotation() error {
	ours, err := r.Stat()
	if err != nil {
		return err
	}
	numbers, err := rotatedNumbers(r.Name())
	if err != nil || len(numbers) == 0 {
		return err
	}
	if r.rotationNote == nil {
		r.rotationNote = &rotationNote{Left: numbers[0] - 1}
		for _, n := range slices.Backward(numbers) {
			if part, err := os.Stat(numbered(r.Name(), n)); err == nil && os.SameFile(ours, part) {
				r.rotationNote.Left = n
				break
			}
		}
	}
	if r.Keep > 0 {
		r.rotationNote.Deleted = max(slices.Max(numbers)-r.Keep, 0)
	}
	return nil
}

func numbered(path string, n int) string { return path + "." + strconv.Itoa(n) }

// rotatedNumbers returns the numbers of the log's rotated files, in ascending order.
func rotatedNumbers(path string) (numbers []int, err error) {
	entries, err := os.ReadDir(filepath.Dir(path))
	for _, entry := range entries {
		suffix, ours := strings.CutPrefix(entry.Name(), filepath.Base(path)+".")
		if n, _ := strconv.Atoi(suffix); ours && n > 0 && strconv.Itoa(n) == suffix {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}
