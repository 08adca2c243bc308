package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
)

// These environment variables pass from a test binary to the copies of itself that it starts.
const (
	// scratchVar holds the scratch directory. It is set only inside the private mount namespace.
	scratchVar = "SANDBOXFS_TEST_SCRATCH"
	// programVar holds the path of the built program. It is set only in a worker of MainInParallel.
	programVar = "SANDBOXFS_TEST_PROGRAM"
)

// checkout is the directory that holds go.mod. It is found at start-up, before a test can change the working directory.
var checkout = func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}()

// Checkout returns the path of a file in the project's source.
func Checkout(names ...string) string {
	return filepath.Join(append([]string{checkout}, names...)...)
}

// Race reports whether the tests, and so the program, have the race detector.
func Race() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// buildProgram uses the same compiler flags as make build, so that the two share Go's build cache.
var buildProgram = sync.OnceValues(func() (string, error) {
	if path := os.Getenv(programVar); path != "" {
		return path, nil
	}
	path := filepath.Join(os.Getenv(scratchVar), "bin", "sandboxfs")
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=false", fmt.Sprint("-race=", Race()), "-o", path, "./cmd/sandboxfs")
	cmd.Dir = Checkout()
	if !Race() {
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the program: %w\n%s", err, output)
	}
	return path, nil
})

// Program returns the path of sandboxfs, which is built once for all of a package's tests.
func Program(t testing.TB) string {
	t.Helper()
	path, err := buildProgram()
	Must(t, err)
	return path
}
