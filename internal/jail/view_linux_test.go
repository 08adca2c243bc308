package jail

import (
	"net"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func TestTheHostIsReadOnly(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.write(host+"/file", "host\n")
		f.mount("tmpfs", host+"/disk", "tmpfs", 0)
		f.want(f.inside("cat", host+"/file"), "host\n")
		f.wantRefused("echo >> "+host+"/file", "chmod 600 "+host+"/file", "touch "+host+"/disk/new", "touch ../new", "touch /dev/new")
		f.wantFile(host+"/file", "host\n")
		sealed := "/sys /dev/null"
		if f.user.UID == 0 {
			sealed += " /proc/sys /proc/meminfo"
		}
		f.want(f.shell(`find /proc/sys /proc/sysrq-trigger -type f -writable ! -name ns_last_pid 2>/dev/null; true`), "")
		f.want(f.shell(`for p in `+sealed+`; do grep " $p " /proc/mounts | tail -1 | grep -q ' ro,' || echo $p; done`), "")
	})
}

func TestScratchFoldersArePrivate(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.want(f.shell(`for d in /tmp /var/tmp /dev/shm; do ls -A $d; touch $d/new || exit; done; touch /run/new`), "")
		f.env = append(f.env, "TMPDIR=/tmp/mine", "XDG_RUNTIME_DIR=/run/user/7")
		f.want(f.shell(`ls -A /tmp $TMPDIR $XDG_RUNTIME_DIR`), "/run/user/7:\n\n/tmp:\nmine\n\n/tmp/mine:\n")
	})
}

func TestDevIsMinimal(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.want(f.shell(`cd /dev; echo * pts/*; head -c3 urandom | wc -c; true < ptmx`),
			"fd full null ptmx pts random shm stderr stdin stdout tty urandom zero pts/ptmx\n3\n")
	})
}

func TestTheResolverSurvivesAPrivateRun(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.mount("tmpfs", "/run", "tmpfs", 0)
		f.mount("tmpfs", "/etc", "tmpfs", 0)
		f.write("/run/resolve/stub.conf", "search example\n")
		f.must(os.Symlink("resolve/stub.conf", "/run/link"))
		f.must(os.Symlink("../run/link", resolverPath))
		f.want(f.inside("cat", resolverPath), "search example\n")
	})
}

func TestTheRootMayLieAnywhere(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.mount("tmpfs", "/run", "tmpfs", 0)
		f.mount("tmpfs", "/dev/shm", "tmpfs", 0)
		f.write(host+"/home/.ssh/key", "secret\n")
		f.Hide = []string{host + "/home/state", host + "/hidden"}
		f.write(host+"/home/state/log", "secret\n")
		for _, root := range []string{
			f.user.TempDir(f), "/run/user/7/root", "/run", "/dev/shm/root",
			host + "/home/root", host + "/home", host + "/hidden/root", host + "/odd \\040\n#name",
		} {
			f.setRoot(root)
			f.want(f.shell(`ls -A; ls -A "../${PWD##*/}"`), "served\nserved\n")
		}
	})
}

func TestHiddenPathsLookEmpty(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		for _, name := range []string{"state/log", "log", "home/.ssh/key", "home/.netrc", "dotfiles/aws/key"} {
			f.write(host+"/"+name, "secret\n")
		}
		f.write(host+"/home/notes", "plain\n")
		f.must(os.Symlink("../dotfiles/aws", host+"/home/.aws"))
		f.bind(host+"/home", host+"/second home")
		f.Hide = []string{host + "/state", "../../log", host + "/absent", f.Root + "/backing", host + "/home/.ssh", host + "/home/.netrc", host + "/home/.aws"}
		f.want(f.shell(`cd `+host+`; find . -name program -prune -o ! -type d -exec cat {} + | sort -u`), "plain\nthrough the mount\n")
		f.wantRefused("touch "+host+"/state/new", "rm "+host+"/log")
		f.want(f.shell(`echo forged >> `+host+`/log || true`), "")
		f.wantFile(host+"/log", "secret\n")
	})
}

func TestBindMountsDoNotShowTheBackingDirectory(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.write(f.Root+"/sub/backing", "secret\n")
		f.write(host+"/projects/root2/sibling", "plain\n")
		f.write(host+"/data/backing", "secret\n")
		f.write(host+"/alias/file", "")
		f.bind(host+"/data", f.Root+"/data")
		f.bind(f.Root, host+"/alias/the same")
		f.bind(host+"/projects", host+"/alias/ancestor")
		f.bind(f.Root+"/sub", host+"/alias/descendant")
		f.bind(f.Root+"/backing", host+"/alias/file")
		f.bind(f.Root, host+"/alias/shadowed")
		f.mount("tmpfs", host+"/alias/shadowed", "tmpfs", 0)
		f.write(host+"/alias/shadowed/other", "other\n")
		f.want(f.shell(`find `+host+`/alias `+host+`/data ! -type d -exec cat {} + | sort`), "other\nplain\n")
	})
}

func TestAFolderWithNoPermissionsHidesNoAliasFromInit(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.bind(f.Root, host+"/closed/alias")
		f.must(os.Chmod(host+"/closed", 0))
		f.Cleanup(func() { f.must(os.Chmod(host+"/closed", 0o755)) })
		f.want(f.shell(`grep -c '^tmpfs `+host+`/closed/alias tmpfs ro' /proc/mounts`), "2\n")
	})
}

func TestAnotherProcIsCovered(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.mount("/proc", host+"/chroot/proc", "", unix.MS_BIND|unix.MS_REC)
		f.want(f.inside("ls", host+"/chroot/proc"), "")
	})
}

func TestMountsCannotBeLifted(t *testing.T) {
	testbed.NeedPrograms(t, "unshare", "mount", "umount")
	forEachUser(t, func(f *fixture) {
		const nested = "cd /; unshare --user --mount --keep-caps --map-current-user "
		f.wantRefused("cd /; umount -l "+f.Root, nested+"umount -l "+f.Root)
		if f.user.UID == 0 {
			// Mapping uid 0 takes CAP_SETFCAP.
			return
		}
		const asRoot = "cd /; mkdir -p /tmp/m; unshare -Urm "
		f.want(f.shell(asRoot+`sh -c 'mount --rbind `+host+` /tmp/m && ls /tmp/m/projects/root'`), "served\n")
		f.wantRefused(
			asRoot+"umount -l "+f.Root,
			asRoot+"mount --move "+f.Root+" /tmp/m",
			asRoot+"mount --bind "+host+"/projects /tmp/m",
			asRoot+"mount -o remount,bind,rw "+host,
			asRoot+"mount -t overlay -o lowerdir="+host+"/projects:/usr none /tmp/m",
			asRoot+"mount -t proc proc /tmp/m",
		)
	})
}

func TestTheHostsSocketsAreOutOfReach(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		listen := func(address string) {
			listener, err := net.Listen("unix", address)
			f.must(err)
			f.Cleanup(func() { f.must(listener.Close()) })
			f.env = append(f.env, addressVar+"="+address)
		}
		listen(host + "/daemon socket")
		f.user.Own(f, host+"/daemon socket")
		f.wantLine(f.probe("connect"), 0, "connection refused")
		if !HasLandlockScopes() {
			f.Skip("abstract sockets need Landlock scopes (Linux 6.12)")
		}
		listen("@" + f.user.TempDir(f))
		f.wantLine(f.probe("connect"), 0, "operation not permitted")
	})
}
