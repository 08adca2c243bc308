package tests

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// laptopDisk is where a test puts the user's files. A directory in /tmp does not suit, because sandboxfs run hides all of /tmp.
const laptopDisk = "/srv"

// onLaptop makes a sandbox whose root is /srv/root and whose home is /srv/home. The paths in content are relative to /srv.
func onLaptop(t *testing.T, u testbed.User, content files) *testbed.Sandbox {
	t.Helper()
	s := u.NewSandbox(t, "", nil)
	dir := filepath.Dir(s.Root)
	content.WriteIn(t, dir)
	u.Own(t, dir)
	mountOn(t, dir, laptopDisk, "", unix.MS_BIND, "")
	s.Root = laptopDisk + "/root"
	s.Home = laptopDisk + "/home"
	s.Env = append(s.Env, "HOME="+s.Home)
	return s
}

// mountOn mounts in the test's own mount namespace, until the test ends.
func mountOn(t *testing.T, source, target, fstype string, flags uintptr, options string) {
	t.Helper()
	if _, err := os.Stat(target); err != nil {
		testbed.Missing(t, "the folder "+target)
	}
	must(t, unix.Mount(source, target, fstype, flags, options))
	t.Cleanup(func() { must(t, unix.Unmount(target, unix.MNT_DETACH)) })
}

// untouched takes a snapshot of dirs, and returns a function that fails the test if they have changed since.
func untouched(t *testing.T, dirs ...string) (check func()) {
	t.Helper()
	var before []testbed.Snapshot
	for _, dir := range dirs {
		before = append(before, testbed.TakeSnapshot(t, dir))
	}
	return func() {
		t.Helper()
		for i, dir := range dirs {
			equal(t, "changes in "+dir, before[i].Diff(testbed.TakeSnapshot(t, dir)), "")
		}
	}
}

// eachFails returns a script that runs the commands, and prints each one that succeeds or is not found. So it should print nothing.
func eachFails(commands ...string) (script string) {
	for _, c := range commands {
		script += fmt.Sprintf("(%s) >/dev/null 2>&1; case $? in 0|127) echo %q;; esac\n", c, c)
	}
	return script
}

func TestFlagsPoliciesAndSettingsAdjustWhatRunReaches(t *testing.T) {
	const jail = "jail: {writable: [/srv/out, ~/notes.txt], readable: [~/.aws, ~/.ssh/known_hosts], hide: [/srv/private, ~/.npmrc]}"
	for way, c := range map[string]struct{ file, flags string }{
		"flags":    {"unused", "--writable ../out --writable=~/notes.txt --readable ~/.aws --readable ~/.ssh/known_hosts --hide /srv/private --hide ~/.npmrc"},
		"policy":   {"policy.yaml", "--policy ../policy.yaml"},
		"settings": {"home/.config/sandboxfs/config.yaml", ""},
	} {
		t.Run(way, func(t *testing.T) {
			testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
				s := onLaptop(t, u, files{
					c.file: jail, "out/": "", "other/": "", "private/diary": "SECRET", "home/notes.txt": "", "home/.npmrc": "SECRET",
					"home/.aws/config": "aws ", "home/.ssh/known_hosts": "hosts", "home/.ssh/id_rsa": "SECRET",
				})
				s.Flags = strings.Fields(c.flags)
				defer untouched(t, "/srv/other", "/srv/private", "/srv/home/.aws", "/srv/home/.ssh")()
				r := s.Sh(`echo new > /srv/out/f; echo note >> ~/notes.txt; cat ~/.aws/config ~/.ssh/* ~/.npmrc /srv/private/*;` +
					eachFails("touch /srv/other/f", "touch ~/.aws/config", "echo >> ~/.ssh/known_hosts", "touch /srv/private/f") +
					"touch ~/.ssh/f ~/f")
				equal(t, "seen", r.Stdout, "aws hosts")
				s.Host("test ! -e ~/f")
				equal(t, "written", s.Host("cat /srv/out/f ~/notes.txt"), "new\nnote\n")
			})
		})
	}
}

func TestAGrantAboveTheRootShowsNeitherTheBackingDirectoryNorTheState(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, "", files{"id_rsa": "SECRET", "../beside": "beside", "../home/.ssh/id": "SECRET", "../alias/": ""})
		mountOn(t, s.Root, s.Root+"/../alias", "", unix.MS_BIND, "")
		const script = "cat ../beside id_rsa ../root/id_rsa ../alias/id_rsa ~/.ssh/id; find ~/.local -type f"
		equal(t, "without the flag", s.Sh(script).Stdout, "")
		equal(t, "with it", runWith(s, script, "--readable", "..").Stdout, "beside")
	})
}

func TestTheMostSpecificPathDecides(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := onLaptop(t, u, files{"root/a": "root ", "data/a": "data", "data/b": "SECRET", "data/out/": "", "home/.npm/a": "SECRET"})
		r := runWith(s, "cat a /srv/data/? ~/.npm/a $npm_config_cache/a; mkdir -p $npm_config_cache; touch /srv/data/out/f $npm_config_cache/f",
			"--hide", "/srv", "--readable", "/srv/data", "--hide", "/srv/data/b", "--writable", "/srv/data/out")
		equal(t, "seen", r.Stdout, "root data")
		equal(t, "status", r.Status, 0)
		s.Host("test -e /srv/data/out/f; test ! -e ~/.npm/f")
	})
}

func TestAMistakenGrantStartsNothing(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := onLaptop(t, u, files{
			"root/sub/": "", "root/link": "-> ../out", "to-root": "-> root", "to-disk": "-> .", "out/link": "-> ../other", "out/secret": "", "other/": "",
			"alias/": "", "holder/part/": "", "team/policy.yaml": "default: allow", "links/policy.yaml": "-> ../team/policy.yaml",
			"home/.config/sandboxfs/config.yaml": "-> /srv/dotfiles/config.yaml", "dotfiles/config.yaml": "",
			"home/.cargo/credentials.toml": "", "bin/sandboxfs": "-> " + testbed.Program(t),
			"missing.yaml": "jail: {writable: nowhere}",
		})
		mountOn(t, laptopDisk, "/srv/alias", "", unix.MS_BIND, "")
		mountOn(t, "/srv/root/sub", "/srv/holder/part", "", unix.MS_BIND, "")
		const root, record, next, inRoot = "change or move the root", "the sandbox's own record", "what governs the next run", "lies in the root"
		for flags, says := range map[string]string{
			"--writable ..": root, "--writable /srv/to-disk": root, "--writable /srv/alias": root, "--writable /srv/holder": root,
			"--writable .": inRoot, "--writable sub": inRoot, "--readable /srv/to-root/sub": inRoot, "--readable /srv/alias/root": inRoot,
			"--readable /srv/holder/part": inRoot, "--hide sub": "hide: true",
			"--writable ~": record, "--writable ~/.local": record, "--readable ~/.local/state/sandboxfs/sessions": record,
			"--readable /srv/alias/home/.local/state/sandboxfs": record,
			"--writable ../out --log ../out/log":                record, "--writable ../out --report ../out/secret": record,
			"--writable ../team --policy ../team/policy.yaml": next, "--writable ../links --policy ../links/policy.yaml": next,
			"--writable ~/.config": next, "--writable ../dotfiles": next, "--writable ../bin": next,
			"--writable " + filepath.Dir(testbed.Program(t)): next,
			"--writable ~/.cargo":                            "a hidden path", "--writable ../out --hide ../out/secret": "a hidden path",
			"--writable ../out --readable ../out/secret": "lies in a writable path", "--hide ../out --readable ../out": "also to be hidden",
			"--writable link": "symlink that an agent can replace", "--writable ../out --readable ../out/link": "symlink that an agent can replace",
			"--writable /": "mounts of its own", "--readable /proc/1": "mounts of its own", "--hide /": "mounts of its own",
			"--writable ../nowhere": "create it first", "--hide ../nowhere": "check the path", "--hide ''": "is empty", "--net off": "valid: host, none",
			"--device /dev": "name a node in /dev", "--device ../out": "name a node in /dev", "--device /dev/absent": "check the path",
			"--readable /dev/fuse": "--device", "--share x11": "valid: ssh-agent, gpg-agent", "--env A=b": "no value", "--profile cursor": "valid: claude",
			"--policy ../missing.yaml": "missing.yaml:1: writable '/srv/nowhere': no such file",
		} {
			r := s.Finish(s.Command("sh", "-c", "/srv/bin/sandboxfs run "+flags+" -- touch ran"))
			if r.Status != 125 || strings.Count(r.Stderr, "\n") != 1 || !strings.Contains(r.Stderr, says) {
				t.Errorf("%s: want status 125 and one line with %q, got %+v", flags, says, r)
			}
		}
		s.Host("echo 'jial: {}' > ../dotfiles/config.yaml")
		contains(t, runWith(s, "touch ran").Stderr, `config.yaml:1:1: unknown key "jial"`)
		s.Lacks("ran")
	})
}

func TestARefusedWritablePathNamesAWayThatWorks(t *testing.T) {
	s := onLaptop(t, testbed.Ordinary(), files{"home/.local/bin/": "", "project/sub/": ""})
	contains(t, runWith(s, "true", "--writable", "~/.local").Stderr, "name only the other parts", "XDG_STATE_HOME")
	contains(t, runWith(s, "true", "--root", "/srv/project/sub", "--writable", "/srv/project").Stderr, "make it the root with --root")
	contains(t, runWith(s, "true", "--writable", "/tmp", "--report", "/tmp/absent/report").Stderr, "an empty /tmp of its own")
	s.Host(`sandboxfs run --writable ~/.local/bin -- touch ~/.local/bin/a
		XDG_STATE_HOME=/srv/state sandboxfs run --writable ~/.local -- touch ~/.local/b
		test -e ~/.local/bin/a; test -e ~/.local/b`)
}

func TestSettingsThatLinkIntoTheRootAreLocked(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", files{"mine.yaml": "", "../home/.config/sandboxfs/config.yaml": "-> ../../../root/mine.yaml"})
	s.Refuses("echo 'jail: {readable: ~/.ssh}' > mine.yaml", "locked")
}

func TestRunWarnsIfTheCommandCouldReplaceTheProgram(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", nil)
	contains(t, s.Host("cp "+testbed.Program(t)+" own; ./own run -- true 2>&1"), "'own' is this program")
	equal(t, "under read-only", s.Host("./own run --policy read-only -- true 2>&1"), "")
}

func TestTheRootsOwnPolicyCanOnlyNarrowTheJail(t *testing.T) {
	s := onLaptop(t, testbed.Ordinary(), files{"out/a": "seen", "root/base.yaml": "jail: {writable: /srv/out}"})
	write := func(text string) { files{".sandboxfs.yaml": text}.WriteIn(t, s.Root) }
	for _, text := range []string{"jail: {writable: /srv/out}", "jail: {readable: /srv/out}", "jail: {hide: ~/.claude/settings.json}", "jail: {net: host}",
		"jail: {env: GITHUB_TOKEN}", "jail: {share: ssh-agent}", "jail: {device: /dev/fuse}", "extends: base.yaml"} {
		write(text)
		r := s.Sh("touch ran")
		equal(t, text, r.Status, 125)
		contains(t, r.Stderr, "sandboxfs trust")
	}
	s.Lacks("ran")
	equal(t, "once trusted", runWith(s, "touch /srv/out/b", "--policy", ".sandboxfs.yaml").Status, 0)
	write("jail: {net: none}")
	equal(t, "narrowed", s.Works("grep -c : /proc/net/dev"), "1\n")
	write("jail: {hide: [../out, ~/absent]}")
	equal(t, "hidden, once trusted", runWith(s, "ls /srv/out", "--policy", ".sandboxfs.yaml", "--readable", "/srv"), testbed.Result{})
}

func TestNetNoneLeavesOnlyALoopbackOfTheSandboxsOwn(t *testing.T) {
	testbed.NeedPrograms(t, "python3")
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := onLaptop(t, u, files{"root/try.py": `import socket, sys
own = socket.create_server(("127.0.0.1", 0))
for family, to in (socket.AF_INET, own.getsockname()), (socket.AF_INET, ("127.0.0.1", int(sys.argv[1]))), (socket.AF_UNIX, "/srv/socket"):
    print(socket.socket(family).connect_ex(to) == 0)
`})
		port, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer port.Close()
		socket, err := net.Listen("unix", "/srv/socket")
		must(t, err)
		defer socket.Close()
		must(t, os.Chmod("/srv/socket", 0o666))
		try := fmt.Sprint("python3 try.py ", port.Addr().(*net.TCPAddr).Port)
		equal(t, "by default", runWith(s, try).Stdout, "True\nFalse\nFalse\n")
		// The user's settings now name the host's port, so only "none" keeps it closed.
		s.Host(fmt.Sprintf("echo registry=http://%s/ > ~/.npmrc", port.Addr()))
		equal(t, "as the user's registry", runWith(s, try).Stdout, "True\nTrue\nFalse\n")
		equal(t, "by flag", runWith(s, try, "--net", "none").Stdout, "True\nFalse\nFalse\n")
		s.Host("mkdir -p ~/.config/sandboxfs; echo 'jail: {net: none}' > ~/.config/sandboxfs/config.yaml")
		equal(t, "by setting", runWith(s, try).Stdout, "True\nFalse\nFalse\n")
		equal(t, "overruled", runWith(s, try, "--net", "host", "--readable", "/srv/socket").Stdout, "True\nTrue\nTrue\n")
	})
}
