package tests

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// TestTranscripts runs testdata/script. Each starts in a copy of the sample
// sandbox, with its own files one folder up and the example policy at $POLICY.
func TestTranscripts(t *testing.T) {
	program := testbed.Program(t)
	sample := testbed.Checkout("testdata", "sandbox")
	testscript.Run(t, testscript.Params{
		Dir: testbed.Checkout("testdata", "script"),
		Setup: func(env *testscript.Env) error {
			env.Cd = filepath.Join(env.WorkDir, "root")
			env.Setenv("PATH", filepath.Dir(program)+":"+os.Getenv("PATH"))
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("POLICY", testbed.Checkout("configs", "policy.yaml"))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return os.CopyFS(env.Cd, os.DirFS(sample))
		},
		UpdateScripts: os.Getenv("UPDATE_TRANSCRIPTS") != "",
	})
}
