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

// Rotation says when a log's file is set aside as FILE.1, FILE.2 and so on. The
// numbers only grow, so a file is renamed once and a collector never loses its place.
type Rotation struct {
	// MaxSize is 0 for never.
	MaxSize int64
	// Keep is how many of the files that were set aside stay, or 0 for all.
	Keep int
}

// rotating is a lineFile that gives way to a new one when it is full.
type rotating struct {
	*lineFile
	Rotation
	// turn is set by a rotation, until a seal has told of it.
	turn *turn
}

// turn is what a seal says of a rotation. It lets a verifier tell what Keep deleted from what somebody removed.
type turn struct {
	// Left is the number of the part that holds the session's line before this one.
	Left int `json:"left"`
	// Deleted is the highest number that Keep has no room for.
	Deleted int `json:"deleted"`
}

func newRotating(file *lineFile, rotation Rotation) (sink, error) {
	if info, err := os.Lstat(file.Name()); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(fmt.Errorf("%s is not a plain file, so it cannot be rotated", file.Name()), file.Close())
	}
	return &rotating{lineFile: file, Rotation: rotation}, nil
}

// makeRoom looks at the size every time, since another session may share the file.
func (r *rotating) makeRoom() error {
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
	err := errors.Join(r.setAside(), unix.Flock(int(full.Fd()), unix.LOCK_UN))
	if err == nil {
		err = r.noteTurn()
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

// setAside does nothing if another session has got there first.
func (r *rotating) setAside() error {
	ours, err := r.Stat()
	if err != nil {
		return err
	}
	if named, err := os.Stat(r.Name()); errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(ours, named) {
		return nil
	}
	numbers, err := setAsideNumbers(r.Name())
	if err != nil {
		return err
	}
	numbers = append(numbers, slices.Max(append(numbers, 0))+1)
	err = os.Rename(r.Name(), numbered(r.Name(), numbers[len(numbers)-1]))
	for ; err == nil && r.Keep > 0 && len(numbers) > r.Keep; numbers = numbers[1:] {
		err = os.Remove(numbered(r.Name(), numbers[0]))
	}
	return err
}

// noteTurn looks for the full file among the parts, since another session may have set it aside, or deleted it.
func (r *rotating) noteTurn() error {
	ours, err := r.Stat()
	if err != nil {
		return err
	}
	numbers, err := setAsideNumbers(r.Name())
	if err != nil || len(numbers) == 0 {
		return err
	}
	if r.turn == nil {
		r.turn = &turn{Left: numbers[0] - 1}
		for _, n := range slices.Backward(numbers) {
			if part, err := os.Stat(numbered(r.Name(), n)); err == nil && os.SameFile(ours, part) {
				r.turn.Left = n
				break
			}
		}
	}
	if r.Keep > 0 {
		r.turn.Deleted = max(slices.Max(numbers)-r.Keep, 0)
	}
	return nil
}

func numbered(path string, n int) string { return path + "." + strconv.Itoa(n) }

func setAsideNumbers(path string) (numbers []int, err error) {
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
