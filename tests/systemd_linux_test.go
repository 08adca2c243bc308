package tests

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// servesUnderSystemd boots the machine's systemd in a container whose only service is the package's.
func servesUnderSystemd(t *testing.T, deb string) {
	testbed.NeedPrograms(t, "systemctl", "systemd-analyze")
	e := newEngine(t)
	const target = "[Unit]\nDefaultDependencies=no\n"
	root := installed(t, deb, files{
		"etc/systemd/system/sysinit.target": target, "etc/systemd/system/basic.target": target, "etc/os-release": "",
		"etc/sandboxfs/demo.env":  "ROOT=/srv/my project\nFLAGS=--allow-other --owner 1000:1000\n",
		"etc/sandboxfs/demo.yaml": archivePolicy,
		"lib":                     "-> usr/lib", "lib64": "-> usr/lib64",
	})
	s := testbed.Self().NewSandbox(t, "", archive)
	args := []string{"--systemd=always", "--cap-add=SYS_ADMIN,SYS_PTRACE", "--device=/dev/fuse", "--security-opt=apparmor=unconfined",
		"--volume=" + s.Root + ":/srv/my project"}
	for _, name := range []string{"systemctl", "systemd-analyze", "busybox"} {
		program, _ := exec.LookPath(name)
		args = append(args, "--volume="+program+":/bin/"+name+":ro")
	}
	// Bind systemd and its libraries from the machine, but none of the machine's units.
	for path := range strings.FieldsSeq(e.host.Host("ls -d /usr/lib/systemd/systemd /usr/lib/systemd/systemd-executor " +
		"/usr/lib/*-linux-gnu /usr/lib/ld-* /usr/lib64 2> /dev/null || true")) {
		args = append(args, "--volume="+path+":"+path+":ro")
	}
	e.host.Host("mkdir " + root + "/bin; for name in $(busybox --list); do ln -s busybox " + root + "/bin/$name; done; rm " + root + "/bin/busybox || true")
	sh := e.start("machine", append(args, "--rootfs", root, "/usr/lib/systemd/systemd", "--unit=basic.target")...)
	if !testbed.Eventually(func() bool { return sh("systemctl is-active basic.target").Status == 0 }) {
		t.Fatalf("systemd did not start: %+v", e.podman("logs", "machine"))
	}
	inMount := func(script string) testbed.Result { return sh("cd /mnt/sandboxfs/demo && { " + script + "; }") }
	setPolicy := func(text string) { must(t, os.WriteFile(root+"/etc/sandboxfs/demo.yaml", []byte(text), 0o644)) }

	equal(t, "verify", sh("systemd-analyze verify --man=no sandboxfs@demo.service"), testbed.Result{})
	// Start and stat in one shell, so that only the unit's Type=notify can make the mount ready in time.
	equal(t, "start", sh("systemctl start sandboxfs@demo && stat -c %u /mnt/sandboxfs/demo/.env"), testbed.Result{Stdout: "1000\n"})
	heldToThePolicy(t, s, inMount, "0:0")

	setPolicy("extends: no-delete\nrules: [{path: elsewhere, hide: true}]")
	equal(t, "reload", sh("systemctl reload sandboxfs@demo"), testbed.Result{})
	setPolicy("rulez: []")
	equal(t, "a bad reload", sh("systemctl reload sandboxfs@demo").Status, 1)
	contains(t, inMount("rm made/copy").Stderr, "policy denied delete")
	s.Holds("made/copy", "a\n")

	setPolicy(archivePolicy)
	equal(t, "kill", sh("kill -9 $(pidof sandboxfs)"), testbed.Result{})
	equal(t, "restarted", testbed.Eventually(func() bool { return inMount("rm made/copy").Status == 0 }), true)
	s.Lacks("made/copy")

	equal(t, "stop", sh("systemctl stop sandboxfs@demo; systemctl show -P Result sandboxfs@demo; grep sandboxfs/demo /proc/mounts").Stdout, "success\n")
}
