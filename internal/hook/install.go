package hook

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
)

// Install adds the hook to the harness's settings in root, and reports whether that changed them.
// root must be absolute, with symlinks resolved. After an error the file is as it was.
func (h Harness) Install(root string) (changed bool, err error) {
	changed, err = h.install(root)
	if err != nil {
		err = fmt.Errorf("%s is left as it was: %w; put that right and try again, or add the hook by hand as in docs/agents.md", h.Settings, err)
	}
	return changed, err
}

func (h Harness) install(root string) (bool, error) {
	name, err := resolveWithin(root, h.Settings)
	if err != nil {
		return false, err
	}
	// os.Root keeps all access inside the project, even if a symlink is swapped in after the check above.
	project, err := os.OpenRoot(root)
	if err != nil {
		return false, err
	}
	defer project.Close() //nolint:errcheck // only a folder
	return rewrite(project, name, h.withHook)
}

// resolveWithin resolves the symlinks in name, so that Install replaces a link's target and not the link.
// It fails if they lead out of root. The last components of name need not exist.
func resolveWithin(root, name string) (string, error) {
	path := filepath.Join(root, name)
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) && name != "." {
		dir, err := resolveWithin(root, filepath.Dir(name))
		return filepath.Join(dir, filepath.Base(name)), err
	}
	path, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s is a symlink to nothing", name)
	}
	if err != nil {
		return "", err
	}
	if resolved, isWithin := hostpath.Relative(path, root); isWithin {
		return resolved, nil
	}
	return "", errors.New("a symlink leads from it out of the project")
}
