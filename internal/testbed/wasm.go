package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
)

var (
	buildExampleGuard = sync.OnceValues(func() ([]byte, error) { return buildGuard("./examples/guard") })
	buildFaultyGuard  = sync.OnceValues(func() ([]byte, error) { return buildGuard("./internal/testbed/testdata/faultyguard") })
)

// ExampleGuard is the module of examples/guard, built once for the run. It refuses a
// rename that changes only case, and writing a path of more than 200 characters.
func ExampleGuard(t testing.TB) []byte {
	t.Helper()
	binary, err := buildExampleGuard()
	Must(t, err)
	return slices.Clone(binary)
}

// FaultyGuard is a module, built once for the run, that allows every path unless its last name
// is loop, panic, hog, exit, sleep, nap, nonsense or ask. On those it does just that.
// It refuses the name surroundings, with what it can see of the machine as the reason.
func FaultyGuard(t testing.TB) []byte {
	t.Helper()
	binary, err := buildFaultyGuard()
	Must(t, err)
	return slices.Clone(binary)
}

func buildGuard(source string) ([]byte, error) {
	folder, err := os.MkdirTemp("", "guard")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder) //nolint:errcheck // only scratch
	path := filepath.Join(folder, "guard.wasm")
	cmd := exec.Command("go", "build", "-buildvcs=false", "-buildmode=c-shared", "-o", path, source)
	cmd.Dir, cmd.Env = Checkout(), append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building %s: %w\n%s", source, err, output)
	}
	return os.ReadFile(path)
}
