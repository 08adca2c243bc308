package main

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/mounts"
	"github.com/sandboxfs/sandboxfs/internal/base/procstatus"
	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// filesystem is one of the ways to reach the workspace's "tree".
type filesystem struct {
	name string
	// wrapper, if set, is the start of a command line that runs the rest in a sandbox.
	wrapper string
	// serve, if set, is a script that mounts "tree" at "mnt", in the foreground.
	serve string
}

var (
	bare    = filesystem{name: "bare"}
	earlier = filesystem{name: "earlier", wrapper: `sandboxfs-earlier run --readable "$BENCH/inputs" --`}
	// sandboxMount is for the measurements that need the server's process.
	sandboxMount = filesystem{name: "sandboxfs mount", serve: "exec sandboxfs mount --policy policy.yaml tree mnt"}
	filesystems  = []filesystem{
		{name: "sandboxfs", wrapper: `sandboxfs run --readable "$BENCH/inputs" --`},
		earlier,
		{name: "bubblewrap", wrapper: `bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc --bind "$BENCH" "$BENCH"`},
		{name: "bindfs", serve: "exec bindfs -f --no-allow-other tree mnt"},
		{name: "fuse-overlayfs", serve: "rm -rf upper work; mkdir upper work; exec fuse-overlayfs -f -o lowerdir=tree,upperdir=upper,workdir=work mnt"},
		{name: "go-fuse", serve: "exec bench -serve-loopback tree mnt"},
	}
)

// serveLoopback is go-fuse's stock loopback, with caches of one second.
func serveLoopback(dir, mountpoint string) error {
	root, err := fs.NewLoopbackRoot(dir)
	if err != nil {
		return err
	}
	second := time.Second
	server, err := fs.Mount(mountpoint, root, &fs.Options{
		EntryTimeout: &second, AttrTimeout: &second, NegativeTimeout: &second,
		MountOptions: fuse.MountOptions{DirectMount: true},
	})
	if err == nil {
		server.Wait()
	}
	return err
}

// mount is a filesystem that is being served. dir is where it is seen.
type mount struct {
	workspace *workspace
	dir       string
	server    *exec.Cmd
}

func (p *workspace) mount(f filesystem) *mount {
	if f.serve == "" {
		return &mount{workspace: p, dir: "tree"}
	}
	p.sh(".", "mkdir -p mnt")
	m := &mount{p, "mnt", p.command(context.Background(), ".", f.serve)}
	m.server.SysProcAttr.Pdeathsig = unix.SIGKILL
	check(m.server.Start())
	isMounted := func() bool {
		table, _ := mounts.Table("self")
		return slices.ContainsFunc(table, func(m mounts.Mount) bool { return m.Point == p.path("mnt") })
	}
	if !testbed.Eventually(isMounted) {
		check(errors.New(f.name + " did not mount; is it installed?"))
	}
	p.sh(m.dir, "stat .")
	return m
}

// memory is a figure from the server's /proc/PID/status, in bytes.
func (m *mount) memory(field string) float64 {
	status, err := procstatus.Read(m.server.Process.Pid)
	check(err)
	kib, err := strconv.ParseFloat(strings.TrimSuffix(status.Field(field), " kB"), 64)
	check(err)
	return kib * 1024
}

func (m *mount) unmount() {
	if m.server != nil {
		check(unix.Unmount(m.workspace.path(m.dir), unix.MNT_DETACH))
		check(m.server.Wait())
	}
}
