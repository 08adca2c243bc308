package doctor

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
)

func stateDirectory() Finding {
	const fix = "set XDG_STATE_HOME to the absolute path of a folder of your own that has room"
	dir, err := sessionstore.Path()
	if err != nil {
		return lacking(Missing, "there is nowhere to keep sessions, as HOME is not an absolute path", fix)
	}
	if err := tryWriting(nearestExisting(dir)); err != nil {
		if failure, ok := errors.AsType[*fs.PathError](err); ok {
			err = failure.Err
		}
		return lacking(Missing, "cannot write in "+quote.Single(dir)+": "+err.Error(), fix)
	}
	return ok("sessions can be kept in " + quote.Single(dir))
}

// nearestExisting returns dir, or its nearest ancestor that exists. The check must not create dir: under sudo, root would own it.
func nearestExisting(dir string) string {
	for {
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
			return dir
		}
		dir = filepath.Dir(dir)
	}
}

func tryWriting(dir string) error {
	file, err := os.CreateTemp(dir, ".sandboxfs-doctor-")
	if err != nil {
		return err
	}
	_, err = file.WriteString("a full disk still takes an empty file\n")
	return errors.Join(err, file.Close(), os.Remove(file.Name()))
}
