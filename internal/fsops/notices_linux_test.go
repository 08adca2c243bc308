package fsops_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/clock"
	"github.com/sandboxfs/sandboxfs/internal/enforce"
	"github.com/sandboxfs/sandboxfs/internal/enforce/approval"
	"github.com/sandboxfs/sandboxfs/internal/fsops"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/testbed"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// newFSWithoutSpool serves root under a guard that sees writes, and has nowhere to set earlier content aside.
func newFSWithoutSpool(t *testing.T, root string) *fsops.FS {
	file := filepath.Join(t.TempDir(), "policy.yaml")
	testbed.Must(t, os.WriteFile(file, []byte("guards: {secret_leak: {}}"), 0o644))
	loaded, err := policy.Load(policy.Spec{Root: root, Flag: file})
	testbed.Must(t, err)
	pipeline, err := guard.Compile(loaded, guard.Session{Root: root})
	testbed.Must(t, err)
	backing, err := tree.Open(root)
	testbed.Must(t, err)
	t.Cleanup(backing.Close)
	log, err := audit.Open(os.DevNull, "test", loaded[0].Hash, audit.Options{})
	testbed.Must(t, err)
	e := enforce.New(pipeline, backing, log, enforce.Options{
		Notify:    true,
		SpoolDir:  filepath.Join(t.TempDir(), "absent"),
		Clock:     clock.System{},
		Approvals: approval.New(approval.MaxWait, log.Append),
	})
	t.Cleanup(e.Close)
	return fsops.New(e)
}

// startCaller starts a process, and gives a function that reports whether its standard error is written to within a timeout.
func startCaller(t *testing.T) (c vfs.Caller, isTold func(timeoutMs int) bool) {
	reader, writer, err := os.Pipe()
	testbed.Must(t, err)
	cmd := exec.Command("sleep", "60")
	cmd.Stderr = writer
	testbed.Must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		_ = reader.Close()
		_ = writer.Close()
	})
	return vfs.Caller{TID: uint32(cmd.Process.Pid), Request: 7}, func(timeoutMs int) bool {
		for {
			n, err := unix.Poll([]unix.PollFd{{Fd: int32(reader.Fd()), Events: unix.POLLIN}}, timeoutMs)
			if err != unix.EINTR {
				return n > 0
			}
		}
	}
}

func TestAnOpenThatFailsToTruncateLeavesItsNoticeForFinish(t *testing.T) {
	root := t.TempDir()
	testbed.Must(t, os.WriteFile(filepath.Join(root, "a"), []byte("text"), 0o644))
	fs := newFSWithoutSpool(t, root)
	attr, err := fs.Enforcer().Tree().Stat("a")
	testbed.Must(t, err)
	caller, isTold := startCaller(t)

	node := vfs.NodeRef{Path: "a", FileID: attr.FileID, Kind: syscall.S_IFREG}
	if _, _, err := fs.Open(caller, node, syscall.O_WRONLY|syscall.O_TRUNC); err != syscall.EACCES {
		t.Fatalf("the open gave %v", err)
	}
	if isTold(50) {
		t.Fatal("the notice was written while fusefs would have held its locks")
	}
	fs.Finish(caller.Request)
	if !isTold(10_000) {
		t.Error("the notice was never written")
	}
	if content, _ := os.ReadFile(filepath.Join(root, "a")); string(content) != "text" {
		t.Errorf("the file holds %q", content)
	}
}
