package tests

import (
	"context"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// caseless is a case-insensitive FUSE directory that holds one file, .env.
type caseless struct{ fs.Inode }

func (c *caseless) OnAdd(ctx context.Context) {
	c.AddChild(".env", c.NewPersistentInode(ctx, &fs.MemRegularFile{Data: []byte("KEY=1")}, fs.StableAttr{}), false)
}

func (c *caseless) Lookup(_ context.Context, name string, _ *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	if !strings.EqualFold(name, ".env") {
		return nil, syscall.ENOENT
	}
	return c.GetChild(".env"), 0
}

func (c *caseless) Readdir(context.Context) (fs.DirStream, syscall.Errno) {
	return fs.NewListDirStream([]fuse.DirEntry{{Name: ".env", Mode: syscall.S_IFREG}}), 0
}

func TestAFilesystemThatIgnoresCaseIsRefused(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "", files{"sub/": ""})
	server, err := fs.Mount(filepath.Join(s.Root, "sub"), &caseless{}, &fs.Options{MountOptions: fuse.MountOptions{DirectMountStrict: true}})
	must(t, err)
	t.Cleanup(func() { must(t, server.Unmount()) })
	r := s.Do("run", "--root", "sub", "--", "cat", ".ENV")
	equal(t, "status", r.Status, 125)
	contains(t, r.Stderr, "ignores letter case")
	s.Mount()
	r = s.Sh("cat sub/.ENV")
	equal(t, "beneath the root", r.Stdout, "")
	contains(t, r.Stderr, "ignores letter case")
}

func TestMountsBeneathTheRootAreServedUnlessTheyAreTheKernels(t *testing.T) {
	s := testbed.Self().NewSandbox(t, "", files{"proc/": "", "tmp/": ""})
	must(t, unix.Mount("/proc", filepath.Join(s.Root, "proc"), "", unix.MS_BIND|unix.MS_REC, ""))
	must(t, unix.Mount("tmpfs", filepath.Join(s.Root, "tmp"), "tmpfs", 0, ""))
	t.Cleanup(func() {
		must(t, unix.Unmount(filepath.Join(s.Root, "proc"), unix.MNT_DETACH))
		must(t, unix.Unmount(filepath.Join(s.Root, "tmp"), unix.MNT_DETACH))
	})
	s.Mount()
	s.Works("echo x > tmp/f; mv tmp/f f")
	s.Holds("f", "x\n")
	r := s.Sh("cat proc/self/environ")
	equal(t, "stdout", r.Stdout, "")
	contains(t, r.Stderr, "the kernel's own filesystems")
}

func TestARootBeneathAPolicyIsToldThatItDoesNotApply(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, "", files{".sandboxfs.yaml": "extends: read-only", "sub/": ""})
	contains(t, s.Host("cd sub; sandboxfs run --root . -- true 2>&1"), "does not apply to a root beneath it")
	equal(t, "with the root named", s.Host("cd sub; sandboxfs run --root .. -- true 2>&1"), "")
}
