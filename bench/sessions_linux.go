package main

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/mounts"
	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// measureSessions serves count roots at once, and prints the servers' private memory
// while they are idle, both before and after some work.
func measureSessions(p *workspace, count int) {
	p.writePolicy(100)
	p.sh(".", "mkdir -p tree; cd tree; touch id_rsa; for d in $(seq 20); do mkdir -p src/pkg$d; for f in $(seq 50); do seq 500 > src/pkg$d/file$f.go; done; done")
	p.sh(".", fmt.Sprintf("for n in $(seq %d); do cp -r tree tree$n; done", count))
	sessions := make([]*mount, count)
	for i := range sessions {
		serve := fmt.Sprintf("exec sandboxfs mount --mkdir --policy policy.yaml --listen 127.0.0.1:0 tree%d mnt%[1]d", i+1)
		m := &mount{p, fmt.Sprint("mnt", i+1), p.command(context.Background(), ".", serve)}
		m.server.SysProcAttr.Pdeathsig = unix.SIGKILL
		check(m.server.Start())
		sessions[i] = m
	}
	for _, m := range sessions {
		isMounted := func() bool {
			_, found, _ := mounts.Sandbox(p.path(m.dir))
			return found
		}
		if !testbed.Eventually(isMounted) {
			check(fmt.Errorf("%s was not mounted", m.dir))
		}
		p.sh(m.dir, "stat .")
	}
	reportIdle("just started", sessions)
	for _, m := range sessions {
		p.sh(m.dir, "cat src/*/* > /dev/null; cp -r src/pkg1 made; ! cat id_rsa")
	}
	reportIdle("after reading 1,000 files and writing 50", sessions)
	for _, m := range sessions {
		m.unmount()
	}
}

func reportIdle(when string, sessions []*mount) {
	time.Sleep(5 * time.Second)
	var each []float64
	for _, m := range sessions {
		each = append(each, m.privateMemory()/1e6)
	}
	fmt.Printf("%d idle sessions, %s: private MB least %.1f, median %.1f, most %.1f\n  each: %.1f\n",
		len(each), when, slices.Min(each), median(each), slices.Max(each), each)
}

// privateMemory is the bytes that no other process shares, whether resident or in swap.
func (m *mount) privateMemory() (bytes float64) {
	rollup, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", m.server.Process.Pid))
	check(err)
	for _, match := range regexp.MustCompile(`(?m)^(?:Private_\w+|Swap):\s*(\d+)`).FindAllSubmatch(rollup, -1) {
		kib, err := strconv.ParseFloat(string(match[1]), 64)
		check(err)
		bytes += kib * 1024
	}
	return bytes
}
