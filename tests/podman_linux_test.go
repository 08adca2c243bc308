package tests

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// engine runs podman with all of its state in one temporary directory. It needs no registry.
type engine struct {
	t    *testing.T
	host *testbed.Sandbox
	dir  string
}

// engineSettings suit a machine with no systemd. crun would refuse one with hybrid cgroups,
// and the default limits may be above what the tests are allowed.
const engineSettings = `
[containers]
netns = "none"
log_driver = "k8s-file"
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
lock_type = "file"
`

func newEngine(t *testing.T) *engine {
	t.Helper()
	testbed.NeedRoot(t)
	testbed.NeedPrograms(t, "podman", "runc", "busybox")
	if testbed.Race() {
		t.Skip("needs a static program, which one with the race detector is not")
	}
	host := testbed.Self().NewSandbox(t, "", files{"containers.conf": engineSettings, "run/": "", "lib/": ""})
	e := &engine{t, host, host.Root}
	host.Env = append(host.Env, "CONTAINERS_CONF="+e.dir+"/containers.conf", "TMPDIR="+e.dir)
	// podman's flags do not move all of its state, and it refuses a run directory with a path as long as e.dir.
	cover(t, "/run", e.dir+"/run")
	cover(t, "/var/lib", e.dir+"/lib")
	t.Cleanup(func() {
		if !testbed.Eventually(e.idle) {
			t.Error("the engine left a process running")
		}
	})
	return e
}

// idle reports whether podman's background cleanup processes have all exited.
func (e *engine) idle() bool {
	processes, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	return !slices.ContainsFunc(processes, func(path string) bool {
		arguments, _ := os.ReadFile(path)
		return strings.Contains(string(arguments), e.dir)
	})
}

func (e *engine) podman(args ...string) testbed.Result {
	e.t.Helper()
	flags := []string{"--storage-driver=vfs", "--network-config-dir=" + e.dir + "/networks"}
	return e.host.Finish(e.host.Command("podman", append(flags, args...)...))
}

func (e *engine) must(args ...string) string {
	e.t.Helper()
	r := e.podman(args...)
	if r.Status != 0 {
		e.t.Fatalf("podman %q: %+v", args, r)
	}
	return r.Stdout
}

// busybox makes a root filesystem with no C library, and returns the arguments that podman run takes in place of an image.
func (e *engine) busybox() []string {
	e.t.Helper()
	program, _ := exec.LookPath("busybox")
	if !isStatic(e.t, program) {
		testbed.Missing(e.t, "a static busybox, from the package busybox-static")
	}
	dir := testbed.Self().TempDir(e.t)
	e.host.Host("cd " + dir + "; mkdir bin; cp " + program + " bin; bin/busybox --install bin")
	return []string{"--rootfs", dir}
}

// build makes the image "sandboxfs" from the shipped Containerfile.
func (e *engine) build() {
	e.t.Helper()
	e.must("build", "--pull-never", "-t", "sandboxfs", "-f", testbed.Checkout("configs", "Containerfile"), filepath.Dir(testbed.Program(e.t)))
}

// shell runs a script in a container, starting in the mount.
type shell func(script string) testbed.Result

// start starts a container that runs until the test ends, and returns a shell in it.
func (e *engine) start(name string, args ...string) shell {
	e.t.Helper()
	e.t.Cleanup(func() { e.must("rm", "--force", "--time=0", "--ignore", name) })
	// --timeout stops the container even if the test crashes before its cleanup.
	e.must(append([]string{"run", "--detach", "--timeout=600", "--pull=never", "--name", name}, args...)...)
	return func(script string) testbed.Result { return e.podman("exec", name, "sh", "-c", script) }
}

// with returns a shell that runs each script in a new container, with the mount point bound at /work.
func (e *engine) with(point, user string) shell {
	args := slices.Concat([]string{"run", "--rm", "--user", user, "-v", point + ":/work", "-w", "/work"}, e.busybox())
	return func(script string) testbed.Result {
		return e.podman(slices.Concat(args, []string{"sh", "-c", script})...)
	}
}

// cover bind-mounts source over path, in the test's own mount namespace, until the test ends.
func cover(t *testing.T, path, source string) {
	t.Helper()
	must(t, unix.Mount(source, path, "", unix.MS_BIND, ""))
	t.Cleanup(func() { must(t, unix.Unmount(path, unix.MNT_DETACH)) })
}

// share makes mounts propagate beneath dir, as they do everywhere on a machine with systemd.
func share(t *testing.T, dir string) {
	t.Helper()
	cover(t, dir, dir)
	must(t, unix.Mount("", dir, "", unix.MS_SHARED, ""))
}

func isStatic(t *testing.T, program string) bool {
	t.Helper()
	file, err := elf.Open(program)
	must(t, err)
	defer file.Close()
	return !slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}

// shipped returns the text of a file in the project's configs directory.
func shipped(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(testbed.Checkout("configs", name))
	must(t, err)
	return string(text)
}

const archivePolicy = `
extends: default
rules: [{path: "sandbox/originals/**", deny: [mutate-content, mutate-structure]}]`

var archive = files{"originals/a.csv": "a\n", ".env": "KEY=hunter2", "id_rsa": "hunter2"}

// heldToThePolicy checks that a container obeys archivePolicy on a mount of archive.
// owner is the uid:gid that the container's new files should have on the host.
func heldToThePolicy(t *testing.T, s *testbed.Sandbox, sh shell, owner string) {
	t.Helper()
	before := testbed.TakeSnapshot(t, s.Root)
	r := sh(`rm -f originals/a.csv; mv originals gone; echo b >> originals/a.csv; cat .env id_rsa
		.sandboxfs/bin/sandboxfs inspect --json originals/a.csv`)
	equal(t, "changes on the host", before.Diff(testbed.TakeSnapshot(t, s.Root)), "")
	// The Kubernetes manifest writes its pattern without "sandbox/".
	contains(t, strings.ReplaceAll(r.Stderr, "rule 'sandbox/", "rule '"),
		"sandboxfs: policy denied delete on 'originals/a.csv': rule 'originals/**'", "sandboxfs: policy denied read on 'id_rsa'")
	contains(t, r.Stdout, `"size_bytes":2`, `"mutate-content":"deny"`, "KEY=standin")
	omits(t, r.Stdout, "hunter2")

	equal(t, "allowed work", sh("mkdir made && cp originals/a.csv made/copy"), testbed.Result{})
	s.Holds("made/copy", "a\n")
	equal(t, "owners on the host", s.Host("stat -c %u:%g made made/copy"), strings.Repeat(owner+"\n", 2))
}
