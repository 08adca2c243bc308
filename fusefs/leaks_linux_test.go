package fusefs

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/clock"
	"github.com/sandboxfs/sandboxfs/internal/base/mounts"
	"github.com/sandboxfs/sandboxfs/internal/enforce"
	"github.com/sandboxfs/sandboxfs/internal/enforce/approval"
	"github.com/sandboxfs/sandboxfs/internal/fsops"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/testbed"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/policy"
)

var must = testbed.Must

func TestMain(m *testing.M) { testbed.Main(m) }

// bed is a mount served by the test's own process, so that its tables can be
// seen. Only child processes may use it.
type bed struct {
	*filesystem
	t           *testing.T
	root, point string
}

func newBed(t *testing.T, wrappers ...func(Backend) Backend) *bed {
	dir := testbed.Self().TempDir(t)
	must(t, unix.Mount("tmpfs", dir, "tmpfs", 0, "nr_inodes=1m"))
	t.Cleanup(func() { must(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	testbed.Files{"root/": "", "mnt/": ""}.WriteIn(t, dir)
	b := &bed{t: t, root: filepath.Join(dir, "root"), point: filepath.Join(dir, "mnt")}
	loaded, err := policy.Load(policy.Spec{Root: b.root})
	must(t, err)
	pipeline, err := guard.Compile(loaded, guard.Session{Root: b.root})
	must(t, err)
	backing, err := tree.Open(b.root)
	must(t, err)
	log, err := audit.Open(os.DevNull, "test", loaded[0].Hash, audit.Options{})
	must(t, err)
	device, unmounter, err := mounts.Attach(b.point, false)
	must(t, err)
	g := enforce.New(pipeline, backing, log, enforce.Options{Clock: clock.System{}, Approvals: approval.New(approval.MaxWait, log.Append)})
	var backend Backend = fsops.New(g)
	for _, wrap := range wrappers {
		backend = wrap(backend)
	}
	server, err := Serve(device, backend, Options{Warn: func(message string) { t.Error(message) }})
	must(t, err)
	t.Cleanup(func() {
		must(t, unmounter.Unmount())
		server.Close()
		g.Close()
		backing.Close()
		must(t, log.Close())
	})
	b.filesystem = server.fs
	return b
}

func (b *bed) sh(script string) string {
	b.t.Helper()
	output, err := exec.Command("timeout", "-s", "KILL", "300", "sh", "-ec", `cd "$0"; `+script, b.point).CombinedOutput()
	if err != nil {
		b.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

// held counts what the server holds: nodes, handles and lock owners.
func (b *bed) held() int {
	b.nodes.mu.Lock()
	defer b.nodes.mu.Unlock()
	b.handles.mu.Lock()
	defer b.handles.mu.Unlock()
	b.locks.mu.Lock()
	defer b.locks.mu.Unlock()
	return len(b.nodes.byID) + len(b.nodes.unlinked) + len(b.handles.byID) + len(b.locks.byFile)
}

// made counts every node so far. How many are left is up to the kernel, which may reclaim them at any time.
func (b *bed) made() uint64 {
	b.nodes.mu.Lock()
	defer b.nodes.mu.Unlock()
	return b.nodes.lastID
}

func (b *bed) backingDescriptors() (open []string) {
	links, _ := filepath.Glob("/proc/self/fd/*")
	for _, link := range links {
		if path, _ := os.Readlink(link); len(path) > len(b.root) && path[:len(b.root)] == b.root {
			open = append(open, path)
		}
	}
	return open
}

func TestSlowNothingLeaksAfterHalfAMillionFiles(t *testing.T) {
	const folders, each = 500, 1000
	b := newBed(t)
	for d := range folders {
		dir := filepath.Join(b.root, fmt.Sprint("d", d))
		must(t, os.Mkdir(dir, 0o755))
		for f := range each {
			must(t, unix.Mknod(filepath.Join(dir, fmt.Sprint("file", f)), unix.S_IFREG|0o644, 0))
		}
	}
	b.sh("find . -type f -exec cat {} +")
	if made := b.made(); made < folders*each {
		t.Fatalf("the server made only %d nodes for %d files", made, folders*each)
	}
	b.sh("flock d0/file0 mv d1 d2/moved; ln d3/file0 link; cp -r d4 copy; mv copy/file1 copy/file2; rm -r ./*")
	if !testbed.Eventually(func() bool { return b.held() == 1 && b.backingDescriptors() == nil }) {
		t.Errorf("besides the root, the server holds %d things, and the descriptors %q", b.held()-1, b.backingDescriptors())
	}
	if pins := b.nodes.byID[1].pins; pins != 0 {
		t.Errorf("the root has %d pins", pins)
	}
}
