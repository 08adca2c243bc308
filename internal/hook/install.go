package hook

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

const maxSettings = 4 << 20

// Install adds the hook to the harness's settings in root, and reports whether that changed them.
// root must be absolute, with symlinks resolved. After an error the file is as it was.
func (h Harness) Install(root string) (changed bool, err error) {
	if changed, err = h.install(root); err != nil {
		err = fmt.Errorf("%s is left as it was: %w; put that right and try again, or add the hook by hand as in docs/hooks.md", h.Settings, err)
	}
	return changed, err
}

func (h Harness) install(root string) (bool, error) {
	name, err := resolveWithin(root, h.Settings)
	if err != nil {
		return false, err
	}
	// This holds even if a symlink is swapped in from now on.
	project, err := os.OpenRoot(root)
	if err != nil {
		return false, err
	}
	defer project.Close() //nolint:errcheck // only a folder
	before, info, err := readSettings(project, name)
	if err != nil {
		return false, err
	}
	after, err := h.withHook(before)
	if err != nil || after == before {
		return false, err
	}
	return true, replace(project, name, after, info)
}

// resolveWithin follows symlinks, so that a linked file is replaced and its link is not.
// The end of name need not exist.
func resolveWithin(root, name string) (string, error) {
	path := filepath.Join(root, name)
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) && name != "." {
		dir, err := resolveWithin(root, filepath.Dir(name))
		return filepath.Join(dir, filepath.Base(name)), err
	}
	path, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s is a symlink to nothing", name)
	} else if err != nil {
		return "", err
	}
	if resolved, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(resolved) {
		return resolved, nil
	}
	return "", errors.New("a symlink leads from it out of the project")
}

// readSettings gives no info for a file that does not exist.
func readSettings(project *os.Root, name string) (string, fs.FileInfo, error) {
	info, err := project.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil, nil
	case err != nil:
		return "", nil, err
	case !info.Mode().IsRegular():
		return "", nil, errors.New("it is not a regular file")
	case info.Size() > maxSettings:
		return "", nil, fmt.Errorf("it is larger than %d MiB", maxSettings>>20)
	}
	text, err := project.ReadFile(name)
	return string(text), info, err
}

// replace is atomic, since a running harness reloads its settings as they change.
func replace(project *os.Root, name, text string, old fs.FileInfo) error {
	if err := project.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	temporary, mode := name+"."+rand.Text(), fs.FileMode(0o644)
	if old != nil {
		mode = 0o600 // settings can hold tokens
	}
	file, err := project.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, inherit(file, old), file.Sync(), file.Close()); err == nil {
		err = project.Rename(temporary, name)
	}
	if err != nil {
		_ = project.Remove(temporary)
	}
	return err
}

func inherit(file *os.File, old fs.FileInfo) error {
	if old == nil {
		return nil
	}
	if st, ok := old.Sys().(*syscall.Stat_t); ok {
		_ = file.Chown(int(st.Uid), int(st.Gid)) // only root can give a file away
	}
	return file.Chmod(old.Mode().Perm())
}
