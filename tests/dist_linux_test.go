package tests

import (
	"debug/elf"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// inCheckout runs a script in the project's source, with dir as $1. The script has the environment,
// and so the Go build cache, of whoever runs the tests.
func inCheckout(t *testing.T, script, dir string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script, "sh", dir)
	cmd.Dir = testbed.Checkout()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

// doesItsJob checks that an installed program enforces the default policy, and returns its --version output.
func doesItsJob(t *testing.T, program string) string {
	t.Helper()
	s := testbed.Ordinary().NewSandbox(t, "", files{"id_rsa": "hunter2"})
	r := s.Finish(s.Command(program, "run", "--", "sh", "-c", "cat id_rsa; echo x > made; sandboxfs --version"))
	contains(t, r.Stderr, "sandboxfs: policy denied read on 'id_rsa'")
	s.Holds("made", "x\n")
	equal(t, "printed inside", r.Stdout, s.Finish(s.Command(program, "--version")).Stdout)
	return r.Stdout
}

func TestSlowWhatMakeDistBuilds(t *testing.T) {
	testbed.NeedPrograms(t, "make", "dpkg", "dpkg-deb", "tar")
	arches := []string{"amd64", "arm64"}
	dist := testbed.Self().TempDir(t)
	inCheckout(t, `make dist VERSION=v1.2.3-4-gabcdef0 DIST="$1" ARCHES='`+strings.Join(arches, " ")+`'`, dist)
	equal(t, "checksums", strings.Count(inCheckout(t, `cd "$1"; sha256sum -c SHA256SUMS`, dist), ": OK"), 2*len(arches))
	deb := filepath.Join(dist, "sandboxfs_1.2.3+4.gabcdef0_"+runtime.GOARCH+".deb")

	for _, arch := range arches {
		t.Run("the archive for "+arch, func(t *testing.T) {
			prefix := testbed.Self().TempDir(t)
			inCheckout(t, `tar -C "$1" --strip-components=1 -xf `+dist+"/sandboxfs-v1.2.3-4-gabcdef0-linux-"+arch+".tar.gz", prefix)
			program := filepath.Join(prefix, "bin", "sandboxfs")
			equal(t, "static", isStatic(t, program), true)
			file, err := elf.Open(program)
			must(t, err)
			defer file.Close()
			equal(t, "machine", file.Machine, map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[arch])
			contains(t, inCheckout(t, `cd "$1"/share; cat doc/sandboxfs/LICENSE bash-completion/*/* zsh/*/* fish/*/*`, prefix),
				"Apache License", "bash completion", "#compdef sandboxfs", "fish completion")
			if arch == runtime.GOARCH {
				equal(t, "version", doesItsJob(t, program), "sandboxfs v1.2.3-4-gabcdef0\n")
			}
		})
	}

	t.Run("the package", func(t *testing.T) {
		root := installed(t, deb, nil)
		equal(t, "version", doesItsJob(t, root+"/usr/bin/sandboxfs"), "sandboxfs v1.2.3-4-gabcdef0\n")
	})

	t.Run("the man pages", func(t *testing.T) {
		testbed.NeedPrograms(t, "man")
		pages := installed(t, deb, nil) + "/usr/share/man"
		const man = `LC_ALL=C.UTF-8 MANWIDTH=200 man --warnings -M "$1" `
		equal(t, "warnings", inCheckout(t, `for page in "$1"/man1/*; do `+man+`-l "$page" > /dev/null; done`, pages), "")
		contains(t, inCheckout(t, man+"sandboxfs sandboxfs-mount sandboxfs-policy-reload", pages),
			"sandboxfs-inspect(1)", "--owner UID:GID", "sandboxfs mount --policy policy.yaml ~/project /mnt/project", "sandboxfs-policy(1)")
	})

	t.Run("the AppArmor profile goes only where it can be read", func(t *testing.T) {
		const profile = `cat "$1"/etc/apparmor.d/sandboxfs 2> /dev/null || cat "$1$(readlink "$1"/etc/apparmor.d/sandboxfs)" 2> /dev/null || ls "$1"/etc/apparmor.d`
		for _, c := range []struct {
			before             files
			installed, removed string
		}{
			{files{"etc/apparmor.d/abi/3.0": ""}, "abi\n", "abi\n"},
			{files{"etc/apparmor.d/abi/4.0": ""}, shipped(t, "apparmor/sandboxfs"), "abi\n"},
			{files{"etc/apparmor.d/abi/4.0": "", "etc/apparmor.d/sandboxfs": "my own"}, "my own", "my own"},
		} {
			root := installed(t, deb, c.before)
			equal(t, "once installed", inCheckout(t, profile, root), c.installed)
			inCheckout(t, dpkg+"--purge sandboxfs", root)
			equal(t, "once removed", inCheckout(t, profile, root), c.removed)
		}
	})

	t.Run("the unit", func(t *testing.T) { servesUnderSystemd(t, deb) })
}

const dpkg = `PATH=$PATH:/usr/sbin:/sbin dpkg --root="$1" --log=/dev/null --force-script-chrootless `

// installed makes a root filesystem that holds the files in before, installs the package there, and returns its path.
func installed(t *testing.T, deb string, before files) string {
	t.Helper()
	testbed.NeedRoot(t) // dpkg chowns every file to root
	root := testbed.Self().TempDir(t)
	files{"var/lib/dpkg/status": "", "var/lib/dpkg/updates/": ""}.WriteIn(t, root)
	before.WriteIn(t, root)
	inCheckout(t, dpkg+"--install "+deb, root)
	return root
}

func TestSlowGoInstallInAClone(t *testing.T) {
	testbed.NeedPrograms(t, "git")
	dir := testbed.Self().TempDir(t)
	// Commit the source to a new repository, because the checkout may have uncommitted changes or no .git at all.
	commit := inCheckout(t, `
		export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
		unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
		git init -q --bare -b main "$1/origin"
		git --git-dir="$1/origin" --work-tree=. add .
		git --git-dir="$1/origin" --work-tree=. -c user.name=Test -c user.email=test@example.com commit -qm all
		git clone -q "file://$1/origin" "$1/clone"
		git -C "$1/clone" rev-parse --short=12 HEAD`, dir)
	install := func(t *testing.T, cgo string) string {
		// -buildvcs=auto is the default, which the machine may have changed.
		inCheckout(t, `cd "$1/clone"; GOFLAGS="$GOFLAGS -buildvcs=auto" CGO_ENABLED=`+cgo+` GOBIN="$1/cgo`+cgo+`" go install ./cmd/sandboxfs`, dir)
		program := filepath.Join(dir, "cgo"+cgo, "sandboxfs")
		contains(t, doesItsJob(t, program), commit)
		return program
	}
	// inContainer mounts with program. It returns the server's warnings, and the result of inspect in a container with no C library.
	inContainer := func(t *testing.T, program string) (string, testbed.Result) {
		e := newEngine(t)
		s := testbed.Self().NewSandbox(t, "", files{"id_rsa": "hunter2"})
		point := filepath.Join(s.Root, "../mnt")
		said := s.Finish(s.Command(program, "mount", "--detach", "--allow-other", ".", point)).Stderr
		defer func() { equal(t, "unmount", s.Do("unmount", point), testbed.Result{}) }()
		return said, e.with(point, "0:0")(".sandboxfs/bin/sandboxfs inspect id_rsa")
	}

	t.Run("without cgo", func(t *testing.T) {
		said, r := inContainer(t, install(t, "0"))
		omits(t, said, "CGO_ENABLED")
		contains(t, r.Stdout, "deny")
	})
	t.Run("with cgo, which is Go's default", func(t *testing.T) {
		testbed.NeedPrograms(t, "gcc")
		said, r := inContainer(t, install(t, "1"))
		contains(t, said, "will not start in a container", "CGO_ENABLED=0")
		contains(t, r.Stderr, "not found")
	})
}
