package doctor

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/fsops/controlfs"
	"github.com/sandboxfs/sandboxfs/internal/session/mounts"
)

// trialTime ends a trial that hangs, as on a dead network mount.
const trialTime = time.Minute

func fuseDevice() Finding {
	device, err := mounts.OpenDevice()
	if err != nil {
		return diagnosed(err.Error())
	}
	_ = unix.Close(device)
	return ok("/dev/fuse can be opened")
}

// confinement runs a command in a real sandbox, whose session is kept apart from the user's own.
func confinement(device Finding) Finding {
	dir, err := os.MkdirTemp("", "sandboxfs-doctor-")
	if err != nil {
		return lacking(Missing, "there is no folder for a trial: "+err.Error(), "set TMPDIR to a folder that you can write in")
	}
	defer os.RemoveAll(dir) //nolint:errcheck // the finding stands
	said, err := trial(dir)
	if err == nil {
		return ok("a command ran, confined, in a trial sandbox")
	}
	failure := diagnosed(strings.TrimPrefix(strings.TrimSpace(said), "sandboxfs: "))
	if failure.Detail == "" {
		failure.Detail = quote.Text(fmt.Sprintf("a trial sandbox failed: %v", err))
	} else if failure == device { // the jail opens the device once it has its namespaces
		return lacking(Missing, "they can be made, but nothing can be mounted in them", "make /dev/fuse usable, as above")
	}
	return failure
}

func trial(dir string) (said string, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return "", err
	}
	root := filepath.Join(dir, "root")
	if err := os.Mkdir(root, 0o700); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(context.Background(), trialTime)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/proc/self/exe", "run", "--", controlfs.Bin+"/sandboxfs", "--version")
	cmd.Dir, cmd.WaitDelay = root, time.Second
	cmd.Env = append(cmd.Environ(), "XDG_STATE_HOME="+filepath.Join(dir, "state"))
	// Away from the terminal, which run would otherwise hand to its command.
	cmd.SysProcAttr = &unix.SysProcAttr{Setsid: true}
	var stderr strings.Builder
	cmd.Stderr = &stderr
	err = cmd.Run()
	return stderr.String(), err
}

// diagnosed takes apart an error of the jail or the device, which reads "what failed (errno): the fix".
func diagnosed(message string) Finding {
	if problem, fix, found := strings.Cut(message, "): "); found {
		return lacking(Missing, problem+")", fix)
	}
	return lacking(Missing, message, "see 'What the machine needs' in docs/confinement.md")
}
