package tests

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/hanwen/go-fuse/v2/posixtest"
	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func TestPosixConformance(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(posixtest.All)) {
		// FcntlFlockLocksFile expects a process's record locks to conflict with its own, so it fails on
		// a plain directory too.
		if name == "FcntlFlockLocksFile" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			root := testbed.Self().NewSandbox(t, "", nil)
			if name == "XAttrLarge" {
				// ext4 has no room for a large attribute, and the test would skip.
				must(t, unix.Mount("tmpfs", root.Root, "tmpfs", 0, ""))
				t.Cleanup(func() { must(t, unix.Unmount(root.Root, unix.MNT_DETACH)) })
			}
			defer func() {
				if t.Skipped() && os.Getenv("CI") != "" {
					t.Error("CI must not skip this")
				}
			}()
			posixtest.All[name](t, root.Mount().Dir)
		})
	}
}

func openFile(t testing.TB, path string, flags int) *os.File {
	t.Helper()
	f, err := os.OpenFile(path, flags, 0o644)
	must(t, err)
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func fails(t testing.TB, what string, err error, want syscall.Errno) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: got %v, want %v", what, err, want)
	}
}

// The kernel starts with uid 0 as the root's owner, which an ordinary user's test namespace does not map.
func TestTheRootCanBeChangedBeforeAnythingIsLookedUp(t *testing.T) {
	s, m := mounted(t, "", nil)
	must(t, unix.Access(m.Dir, unix.W_OK))
	must(t, os.Chmod(m.Dir, 0o750))
	equal(t, "the backing directory's mode", s.Host("stat -c %a ."), "750\n")
}

func TestASharedMappingReachesTheBackingFile(t *testing.T) {
	s, m := mounted(t, "", files{"f": "hello"})
	f := openFile(t, m.Path("f"), os.O_RDWR|os.O_APPEND)
	mapped, err := unix.Mmap(int(f.Fd()), 0, 5, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	must(t, err)
	copy(mapped, "J")
	must(t, errors.Join(unix.Msync(mapped, unix.MS_SYNC), unix.Munmap(mapped)))
	s.Holds("f", "Jello")
}

func TestAnOpenFileOutlivesItsNameAndItsMode(t *testing.T) {
	s, m := mounted(t, "", files{"d/f": "hello"})
	f := openFile(t, m.Path("d/f"), os.O_RDWR)
	must(t, errors.Join(os.Chmod(m.Path("d/f"), 0o444), os.Rename(m.Path("d"), m.Path("e")), f.Truncate(4)))
	s.Holds("e/f", "hell")
	must(t, errors.Join(os.Remove(m.Path("e/f")), f.Truncate(2), f.Chmod(0o600), unix.Fsetxattr(int(f.Fd()), "user.a", []byte("b"), 0)))
	again, err := os.ReadFile(fmt.Sprintf("/proc/self/fd/%d", f.Fd()))
	must(t, err)
	equal(t, "reopened", string(again), "he")
	equal(t, "litter", s.Host("find . -type f"), "")
	equal(t, "an unlinked FIFO", s.Works("mkfifo p; exec 3<>p; rm p; echo hi >&3; head -n1 <&3"), "hi\n")
}

func TestRenameFlags(t *testing.T) {
	s, m := mounted(t, "", files{"a": "a", "d/b": "b"})
	rename := func(from, to string, flags uint) error {
		return unix.Renameat2(unix.AT_FDCWD, m.Path(from), unix.AT_FDCWD, m.Path(to), flags)
	}
	fails(t, "no replace", rename("a", "d/b", unix.RENAME_NOREPLACE), unix.EEXIST)
	must(t, rename("a", "d", unix.RENAME_EXCHANGE))
	s.Holds("d", "a")
	equal(t, "through the mount", s.Works("cat d a/b"), "ab")
	if rename("d", "w", unix.RENAME_WHITEOUT) == nil {
		t.Error("a whiteout was made")
	}
}

func TestHardLinksStayInStep(t *testing.T) {
	s, _ := mounted(t, "", files{"a": "one"})
	equal(t, "output", s.Works("cat a; ln a b; stat -c %h a; cat b; printf two > a; cat b; printf three > b; cat a; rm b; stat -c %h a"), "one2\nonetwothree1\n")
}

func TestEveryOpenSeesTheHostsLatestContent(t *testing.T) {
	s, m := mounted(t, "", files{"f": "0"})
	for i := range 300 {
		want := fmt.Sprint(i * i)
		if path := filepath.Join(s.Root, "f"); i%3 == 0 {
			must(t, errors.Join(os.WriteFile(path+"~", []byte(want), 0o644), os.Rename(path+"~", path)))
		} else {
			must(t, os.WriteFile(path, []byte(want), 0o644))
		}
		got, err := os.ReadFile(m.Path("f"))
		must(t, err)
		equal(t, "content", string(got), want)
	}
}

func TestAppendsFromBothSidesAllLand(t *testing.T) {
	s, m := mounted(t, "", files{"log": ""})
	inside := openFile(t, m.Path("log"), os.O_WRONLY|os.O_APPEND)
	host := openFile(t, filepath.Join(s.Root, "log"), os.O_WRONLY|os.O_APPEND)
	for _, f := range []*os.File{inside, host, inside, host, inside} {
		_, err := f.WriteString(map[*os.File]string{inside: "i", host: "hh"}[f])
		must(t, err)
	}
	s.Holds("log", "ihhihhi")
	equal(t, "inside", s.Works("cat log"), "ihhihhi")
}

func TestRemovingWhileListingSkipsNothing(t *testing.T) {
	content := files{}
	for i := range 3000 {
		content[fmt.Sprint("d/file-", i)] = ""
	}
	s, m := mounted(t, "", content)
	dir := openFile(t, m.Path("d"), os.O_RDONLY)
	for {
		names, err := dir.Readdirnames(100)
		if err == io.EOF {
			break
		}
		must(t, err)
		for _, name := range names {
			must(t, os.Remove(m.Path("d/"+name)))
		}
		_, err = os.ReadDir(m.Path("d")) // a second reader makes the server list the directory again
		must(t, err)
	}
	equal(t, "left", s.Host("ls d"), "")
}

func TestStatfsAndHolesAreTheBackingFilesystems(t *testing.T) {
	s, _ := mounted(t, "", nil)
	const size = "stat -f -c '%b %S' ."
	equal(t, "statfs", s.Works(size), s.Host(size))
	s.Works("truncate -s 64M sparse; echo end >> sparse; cp --sparse=auto sparse copy; fallocate -l 1M full; fallocate -p -o 0 -l 1M full")
	equal(t, "large files that use blocks", s.Host("cmp sparse copy; du -k * | awk '$1 > 64'"), "")
}

func TestNothingInsideRaisesRightsOnTheHost(t *testing.T) {
	testbed.NeedRoot(t)
	s, m := mounted(t, "", files{"f": "x", "suid": "x"})
	s.Refuses("chmod u+s f", "setuid")
	s.Refuses("mknod disk b 8 0", "device nodes")
	for _, name := range []string{"trusted.a", "security.selinux"} {
		fails(t, name, unix.Setxattr(m.Path("f"), name, []byte("x"), 0), unix.EOPNOTSUPP)
	}
	_, err := unix.Open(m.Path("new"), unix.O_CREAT|unix.O_WRONLY, 0o4755)
	fails(t, "creating with setuid", err, unix.EPERM)
	s.Host("chmod 6755 suid")
	s.Works("echo y >> suid; mkdir shared; chmod g+s shared")
	equal(t, "mode", s.Host("stat -c %a suid"), "755\n")
}

func TestAttributesAndACLsAreKept(t *testing.T) {
	testbed.NeedPrograms(t, "setfattr", "setfacl")
	testbed.ForEachWay(t, func(t *testing.T, open opener) {
		s := open(`rules: [{path: ro, deny: mutate-content}, {path: blind, deny: read}]`, files{"f": "x", "ro": "", "blind": ""})
		s.Host("setfattr -n user.k -v secret ro blind")
		s.Works(`setfattr -n user.k -v v f; setfacl -m "u:$(id -u):r" f; cp -a f g; sed -i s/x/y/ g; ls -l`)
		contains(t, s.Host("getfacl -cn g; getfattr -d f"), fmt.Sprintf("user:%d:r--", s.UID), `user.k="v"`)
		s.Refuses("setfattr -x user.k ro", "denies mutate-content")
		s.Refuses("setfacl -m o:rwx ro", "denies mutate-content")
		s.Refuses("getfattr -n user.k blind", "denies read")
	})
}

func TestDenyingCopyTripsOnCopyFileRange(t *testing.T) {
	s, m := mounted(t, `rules: [{path: a, deny: copy}]`, files{"a": "text"})
	from := openFile(t, m.Path("a"), os.O_RDONLY)
	to := openFile(t, m.Path("b"), os.O_CREATE|os.O_WRONLY)
	_, err := unix.CopyFileRange(int(from.Fd()), nil, int(to.Fd()), nil, 4, 0)
	fails(t, "copy_file_range", err, unix.EACCES)
	s.Holds("b", "")
}
