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

// filesystem is one of the filesystems compared. serve is a script that mounts the workspace's "tree" at "mnt", in the foreground.
type filesystem struct{ name, serve string }

var (
	bare      = filesystem{name: "bare"}
	sandboxfs = filesystem{"sandboxfs", "exec sandboxfs mount --policy policy.yaml tree mnt"}
	strict    = filesystem{"strict", "exec sandboxfs mount --policy strict.yaml tree mnt"}
	noHistory = filesystem{"no history", "exec sandboxfs mount --history=off --policy policy.yaml tree mnt"}
	peers     = []filesystem{
		{"bindfs", "exec bindfs -f --no-allow-other tree mnt"},
		{"fuse-overlayfs", "rm -rf upper work; mkdir upper work; exec fuse-overlayfs -f -o lowerdir=tree,upperdir=upper,workdir=work mnt"},
		{"go-fuse", "exec bench -serve-loopback tree mnt"},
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
	if f == bare {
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

// unmount gives the server's processor time in seconds, and its peak memory in bytes.
func (m *mount) unmount() (cpu, peak float64) {
	if m.server == nil {
		return 0, 0
	}
	peak = m.memory("VmHWM")
	check(unix.Unmount(m.workspace.path(m.dir), unix.MNT_DETACH))
	check(m.server.Wait())
	return (m.server.ProcessState.UserTime() + m.server.ProcessState.SystemTime()).Seconds(), peak
}
