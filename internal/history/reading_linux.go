package history

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
)

// openKept may have to change the mode of a file that was kept by link. The journal has the real one.
func (s *Snapshot) openBackup(f *fileRecord) (*os.File, error) {
	path := s.dir.backupPath(f.backupNumber)
	file, err := os.Open(path)
	if errors.Is(err, os.ErrPermission) && os.Chmod(path, 0o600) == nil {
		return os.Open(path)
	}
	return file, err
}

func (s *Snapshot) openOriginal(f *fileRecord) (*os.File, error) {
	if f.hasBackup() {
		return s.openBackup(f)
	}
	if why := f.missingContentReason(); why != "" || !f.initial.isRegular() {
		return nil, fmt.Errorf("it was not kept: %s", why)
	}
	return s.openCurrent(f.currentPaths[0].path)
}

// openBefore opens a path as it will be once it is undone.
func (s *Snapshot) openBefore(path string) (*os.File, error) {
	switch e := s.entries[path]; {
	case e == nil || !e.isChanged:
		return s.openCurrent(path)
	case e.before == nil:
		return nil, os.ErrNotExist
	default:
		return s.openOriginal(e.before)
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

func (s *Snapshot) sameContent(f *fileRecord, path string) bool {
	return s.compareContent(f, path) == contentIsEqual
}

// likeness is how a file compares with kept content.
type comparison uint8

const (
	contentDiffers comparison = iota
	contentIsPrefix
	contentIsEqual
)

func (s *Snapshot) compareContent(f *fileRecord, path string) comparison {
	kept, err := s.openBackup(f)
	if err != nil {
		return contentDiffers
	}
	defer kept.Close() //nolint:errcheck // only read
	current, err := s.openCurrent(path)
	if err != nil {
		return contentDiffers
	}
	defer current.Close() //nolint:errcheck // only read
	size := min(f.initial.Size+1, 1<<20)
	keptPart := make([]byte, size)
	currentPart := make([]byte, size)
	for {
		n, keptErr := io.ReadFull(kept, keptPart)
		m, currentErr := io.ReadFull(current, currentPart)
		switch {
		case !bytes.HasPrefix(keptPart[:n], currentPart[:m]) || isReadError(keptErr) || isReadError(currentErr):
			return contentDiffers
		case m < n:
			return contentIsPrefix
		case keptErr != nil:
			return contentIsEqual
		}
	}
}

// isReadError is false of the errors by which io.ReadFull reports a file's end.
func isReadError(err error) bool { return err != nil && err != io.EOF && err != io.ErrUnexpectedEOF }
