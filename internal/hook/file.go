package hook

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

const maxSettings = 4 << 20

// update is rewrite, with the file's name in any error.
func update(folder *os.Root, name string, change func(string) (string, error)) error {
	_, err := rewrite(folder, name, change)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// rewrite passes a file's text through change, and saves the result if it differs. An absent file counts as empty.
func rewrite(folder *os.Root, name string, change func(string) (string, error)) (changed bool, err error) {
	oldText, info, err := readSettings(folder, name)
	if err != nil {
		return false, err
	}
	newText, err := change(oldText)
	if err != nil || newText == oldText {
		return false, err
	}
	return true, replace(folder, name, newText, info)
}

// readSettings gives no info for a file that does not exist. It does not block on a FIFO.
func readSettings(folder *os.Root, name string) (string, fs.FileInfo, error) {
	file, err := folder.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil, nil
	}
	if err != nil {
		return "", nil, err
	}
	defer file.Close() //nolint:errcheck // only read
	info, err := file.Stat()
	if err != nil {
		return "", nil, err
	}
	if !info.Mode().IsRegular() {
		return "", nil, errors.New("it is not a regular file")
	}
	text, err := io.ReadAll(io.LimitReader(file, maxSettings+1))
	if len(text) > maxSettings {
		return "", nil, fmt.Errorf("it is larger than %d MiB", maxSettings>>20)
	}
	return string(text), info, err
}

// replace is atomic, since a running harness reloads its settings as they change.
func replace(folder *os.Root, name, text string, old fs.FileInfo) error {
	if err := folder.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	temporary := name + "." + rand.Text()
	mode := fs.FileMode(0o644)
	if old != nil {
		mode = 0o600 // settings can hold tokens
	}
	file, err := folder.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	err = errors.Join(err, copyOwnerAndMode(file, old), file.Sync(), file.Close())
	if err == nil {
		err = folder.Rename(temporary, name)
	}
	if err != nil {
		_ = folder.Remove(temporary)
	}
	return err
}

// copyOwnerAndMode gives file the owner and permissions of the file that it replaces, if any.
func copyOwnerAndMode(file *os.File, old fs.FileInfo) error {
	if old == nil {
		return nil
	}
	if st, ok := old.Sys().(*syscall.Stat_t); ok {
		_ = file.Chown(int(st.Uid), int(st.Gid)) // only root can change the owner
	}
	return file.Chmod(old.Mode().Perm())
}
