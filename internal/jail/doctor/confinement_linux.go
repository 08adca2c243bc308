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

	"github.com/sandboxfs/sandboxfs/internal/base/mounts"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/fsops/controlfs"
	"github.com/sandboxfs/sandboxfs/internal/jail"
)

// trialTimeout is the timeout for the trial sandbox, which can hang on a dead network mount.
const trialTimeout = time.Minute

func fuseDevice() Finding {
	device, err := mounts.OpenDevice()
	if err != nil {
		return findingFromError(err.Error())
	}
	_ = unix.Close(device)
	return ok("/dev/fuse can be opened")
}

func tunDevice() Finding {
	if err := jail.CheckTun(); err != nil {
		return lacking(Limited, "only programs that use $HTTPS_PROXY can reach other machines: "+err.Error(),
			"run 'sudo modprobe tun', and let every user read and write "+jail.TunPath+"; in a container, add '--device "+jail.TunPath+"'")
	}
	return ok(jail.TunPath + " can be opened")
}

// confinement runs a command in a real sandbox, with a state directory of its own. device is the result of the /dev/fuse check.
func confinement(device Finding) Finding {
	dir, err := os.MkdirTemp("", "sandboxfs-doctor-")
	if err != nil {
		return lacking(Missing, "there is no folder for a trial: "+err.Error(), "set TMPDIR to a folder that you can write in")
	}
	defer os.RemoveAll(dir) //nolint:errcheck // a failed cleanup does not change the finding
	output, err := trial(dir)
	if err == nil {
		return ok("a command ran, confined, in a trial sandbox")
	}
	failure := findingFromError(strings.TrimPrefix(strings.TrimSpace(output), "sandboxfs: "))
	if failure.Detail == "" {
		failure.Detail = quote.Text(fmt.Sprintf("a trial sandbox failed: %v", err))
		return failure
	}
	// The jail opens /dev/fuse only after it has made its namespaces. So the same failure as the device's means that namespaces work.
	if failure == device {
		return lacking(Missing, "they can be made, but nothing can be mounted in them", "make /dev/fuse usable, as above")
	}
	return failure
}

// trial runs 'sandboxfs --version' in a sandbox whose root and state are in dir, and returns its standard error.
func trial(dir string) (output string, err error) {
	dir, err = filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	root := filepath.Join(dir, "root")
	if err := os.Mkdir(root, 0o700); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(context.Background(), trialTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/proc/self/exe", "run", "--quiet", "--", controlfs.Bin+"/sandboxfs", "--version")
	cmd.Dir = root
	cmd.WaitDelay = time.Second
	cmd.Env = append(cmd.Environ(), "XDG_STATE_HOME="+filepath.Join(dir, "state"))
	// Start a new session, or run would hand the user's terminal to its command.
	cmd.SysProcAttr = &unix.SysProcAttr{Setsid: true}
	var stderr strings.Builder
	cmd.Stderr = &stderr
	err = cmd.Run()
	return stderr.String(), err
}

// findingFromError turns an error message from the jail or from /dev/fuse into a finding. Such messages read "what failed (errno): the fix".
func findingFromError(message string) Finding {
	if problem, fix, found := strings.Cut(message, "): "); found {
		return lacking(Missing, problem+")", fix)
	}
	return lacking(Missing, message, "see 'What the machine needs' in docs/installing.md")
}
