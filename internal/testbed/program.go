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

// scratchVar names the run's scratch folder, and marks the re-executed binary.
const scratchVar = "SANDBOXFS_TEST_SCRATCH"

// checkout is found from the folder in which go test starts a package's tests, before any of them leaves it.
var checkout = func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}()

// Checkout is the path of a file in the project's source.
func Checkout(names ...string) string {
	return filepath.Join(append([]string{checkout}, names...)...)
}

// Race reports whether the tests, and so the program, have the race detector.
func Race() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

var buildProgram = sync.OnceValues(func() (string, error) {
	path := filepath.Join(os.Getenv(scratchVar), "bin", "sandboxfs")
	cmd := exec.Command("go", "build", "-buildvcs=false", fmt.Sprint("-race=", Race()), "-o", path, "./cmd/sandboxfs")
	cmd.Dir = Checkout()
	if !Race() {
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the program: %w\n%s", err, output)
	}
	return path, nil
})

// Program is the path of sandboxfs, built once for the run.
func Program(t testing.TB) string {
	t.Helper()
	path, err := buildProgram()
	Must(t, err)
	return path
}
