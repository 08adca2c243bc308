package history

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
)

// openKept may have to change the mode of a file that was kept by link. The journal has the real one.
func (s *Snapshot) openKept(o *object) (*os.File, error) {
	path := s.store.kept(o.keptAs)
	file, err := os.Open(path)
	if errors.Is(err, os.ErrPermission) && os.Chmod(path, 0o600) == nil {
		return os.Open(path)
	}
	return file, err
}

func (s *Snapshot) openEarlier(o *object) (*os.File, error) {
	if o.isKept() {
		return s.openKept(o)
	}
	if why := o.whyMissing(); why != "" || !o.was.isRegular() {
		return nil, fmt.Errorf("it was not kept: %s", why)
	}
	return s.openCurrent(o.holders[0].path)
}

// openBefore opens a path as it will be once it is undone.
func (s *Snapshot) openBefore(path string) (*os.File, error) {
	switch e := s.entries[path]; {
	case e == nil || !e.isChanged:
		return s.openCurrent(path)
	case e.was == nil:
		return nil, os.ErrNotExist
	default:
		return s.openEarlier(e.was)
	}
}

func (s *Snapshot) openCurrent(path string) (*os.File, error) {
	ref, err := s.tree.Ref(path)
	if err != nil {
		return nil, err
	}
	defer ref.Close()
	if attr, err := ref.Stat(); err != nil || !attr.IsRegular() {
		return nil, errors.New("it is no longer a plain file")
	}
	return ref.OpenAsOwner()
}

func (s *Snapshot) sameContent(o *object, path string) bool {
	return s.compareContent(o, path) == equal
}

// likeness is how a file compares with kept content.
type likeness uint8

const (
	unlike likeness = iota
	prefix
	equal
)

func (s *Snapshot) compareContent(o *object, path string) likeness {
	kept, err := s.openKept(o)
	if err != nil {
		return unlike
	}
	defer kept.Close() //nolint:errcheck // only read
	current, err := s.openCurrent(path)
	if err != nil {
		return unlike
	}
	defer current.Close() //nolint:errcheck // only read
	size := min(o.was.Size+1, 1<<20)
	keptPart := make([]byte, size)
	currentPart := make([]byte, size)
	for {
		n, keptErr := io.ReadFull(kept, keptPart)
		m, currentErr := io.ReadFull(current, currentPart)
		switch {
		case !bytes.HasPrefix(keptPart[:n], currentPart[:m]) || isReadError(keptErr) || isReadError(currentErr):
			return unlike
		case m < n:
			return prefix
		case keptErr != nil:
			return equal
		}
	}
}

// isReadError is false of the errors by which io.ReadFull reports a file's end.
func isReadError(err error) bool { return err != nil && err != io.EOF && err != io.ErrUnexpectedEOF }
