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

// ExampleGuard returns examples/guard, compiled to WebAssembly. It refuses a
// rename that changes only case, and writing a path of more than 200 characters.
func ExampleGuard(t testing.TB) []byte {
	t.Helper()
	binary, err := buildExampleGuard()
	Must(t, err)
	return slices.Clone(binary)
}

// FaultyGuard returns a WebAssembly guard that misbehaves on request. If a path's base name is loop, panic, hog, exit,
// sleep, nap, nonsense or ask, the guard does what the name says. It refuses the name surroundings, and gives as its
// reason what it can see of the machine. It allows every other path.
func FaultyGuard(t testing.TB) []byte {
	t.Helper()
	binary, err := buildFaultyGuard()
	Must(t, err)
	return slices.Clone(binary)
}

func buildGuard(source string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "guard")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // a temporary directory
	path := filepath.Join(dir, "guard.wasm")
	cmd := exec.Command("go", "build", "-buildvcs=false", "-buildmode=c-shared", "-o", path, source)
	cmd.Dir = Checkout()
	cmd.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building %s: %w\n%s", source, err, output)
	}
	return os.ReadFile(path)
}
