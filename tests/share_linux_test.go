package tests

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func TestASharedSSHAgentSignsCommitsAndItsKeyStaysOutside(t *testing.T) {
	testbed.NeedPrograms(t, "ssh-agent", "ssh-keygen", "git")
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := onLaptop(t, u, files{"home/.ssh/known_hosts": "example.com ssh-ed25519 AAAA\n"})
		withAccount(t, s)
		s.Env = append(s.Env, "SSH_AUTH_SOCK=/srv/agent.sock")
		agent := startPaused(t, s.Command("sh", "-c", "ssh-agent -D -a $SSH_AUTH_SOCK & read -r _; kill $!"))
		defer agent.finish()
		s.Host(`git init -q; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id; ssh-add -q ~/.ssh/id
			git config --global gpg.format ssh; git config --global user.signingKey ~/.ssh/id.pub; git config commit.gpgSign true`)
		const commit = "git commit -q --allow-empty -m signed"
		contains(t, runWith(s, commit).Stderr, "git is set to sign", "--share ssh-agent")
		s.Host("! git rev-parse -q --verify HEAD")

		r := runWith(s, commit+"; ls ~/.ssh", "--share", "ssh-agent")
		equal(t, "shared", r.Stdout, "id.pub\nknown_hosts\n")
		omits(t, r.Stderr, "set to sign")
		contains(t, s.Host("git cat-file commit HEAD"), "BEGIN SSH SIGNATURE")
		equal(t, "the next run", s.Sh(eachFails("ssh-add -l")).Stdout, "")
	})
}

func TestASharedGPGAgentSignsCommitsAndExportsNoKey(t *testing.T) {
	testbed.NeedPrograms(t, "gpg", "gpgconf", "gpg-agent", "git")
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := onLaptop(t, u, files{"home/.config/sandboxfs/config.yaml": ""})
		// gpg would otherwise put its sockets beside those of the account's real agent.
		mountOn(t, "tmpfs", "/run", "tmpfs", 0, "")
		defer s.Host("gpgconf --kill all")
		s.Host(`git init -q; git config --global commit.gpgSign true
			gpg -q --batch --passphrase '' --quick-gen-key 'Test <test@example.com>' ed25519 2>/dev/null; gpgconf --kill all`)
		const commit = "git commit -q --allow-empty -m signed"
		contains(t, runWith(s, commit).Stderr, "git is set to sign", "--share gpg-agent")

		s.Host("echo 'jail: {share: gpg-agent}' > ~/.config/sandboxfs/config.yaml")
		equal(t, "exported", s.Works(commit+"; gpg --batch --export-secret-keys 2>/dev/null | wc -c"), "0\n")
		s.Host("git verify-commit HEAD 2>/dev/null")
	})
}

func TestSharingAnAgentThatIsNotRunningIsReported(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", nil)
	contains(t, runWith(s, "true", "--share", "ssh-agent").Stderr, "ssh-agent is not shared: SSH_AUTH_SOCK names no socket")
}

func TestSSHStartsWithTheMachinesIncludedSettings(t *testing.T) {
	testbed.NeedPrograms(t, "ssh")
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := onLaptop(t, u, nil)
		withAccount(t, s)
		// These files belong to whoever started the tests. In CI that is root, as on a real machine.
		dir := t.TempDir()
		files{
			"ssh_config": "Include ssh_config.d/*.conf\n", "ssh_config.d/a.conf": "-> ../linked",
			"linked": "Include \"/etc/ssh/nested\"\n", "nested": "Port 2222\n",
		}.WriteIn(t, dir)
		must(t, os.Chmod(dir, 0o755))
		mountOn(t, dir, "/etc/ssh", "", unix.MS_BIND, "")
		contains(t, s.Works("ssh -T -G example.invalid"), "\nport 2222\n")
	})
}

func TestADeviceIsThereOnlyIfNamed(t *testing.T) {
	testbed.ForEachUser(t, func(t *testing.T, u testbed.User) {
		s := u.NewSandbox(t, "", nil)
		s.Works("test ! -e /dev/fuse")
		equal(t, "named", runWith(s, "test -c /dev/fuse && true <> /dev/fuse && ! chmod 600 /dev/fuse 2>/dev/null", "--device", "/dev/fuse"), testbed.Result{})
	})
}

// withAccount gives the sandbox's user an entry in /etc/passwd, from which ssh and Java read the home directory.
func withAccount(t *testing.T, s *testbed.Sandbox) {
	t.Helper()
	s.Host(`echo "user:x:$(id -u):$(id -g)::$HOME:/bin/sh" > /srv/passwd`)
	mountOn(t, "/srv/passwd", "/etc/passwd", "", unix.MS_BIND, "")
}
