package history

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
)

// openBackup opens a file's backup. A backup by hard link has the original's mode, so this may have to make it readable. The
// journal has the mode to restore.
func (s *Snapshot) openBackup(f *fileRecord) (*os.File, error) {
	path := s.dir.backupPath(f.backupNumber)
	file, err := os.Open(path)
	if errors.Is(err, os.ErrPermission) && os.Chmod(path, 0o600) == nil {
		return os.Open(path)
	}
	return file, err
}

// openOriginal opens f's earlier content: its backup, or the file itself if that was never overwritten.
func (s *Snapshot) openOriginal(f *fileRecord) (*os.File, error) {
	if f.hasBackup() {
		return s.openBackup(f)
	}
	if why := f.missingContentReason(); why != "" || !f.initial.isRegular() {
		return nil, fmt.Errorf("it was not kept: %s", why)
	}
	return s.openCurrent(f.currentPaths[0].path)
}

// openBefore opens the content that path will have after the undo.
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

// comparison is the result of comparing a file with a backup.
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

// isReadError reports whether an error from io.ReadFull is a failure, and not the end of the file.
func isReadError(err error) bool { return err != nil && err != io.EOF && err != io.ErrUnexpectedEOF }
