package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// measureScale works on a tmpfs, so that the disk's own growth is not measured.
func measureScale(p *workspace, rounds int) {
	measureLag(p)
	for _, c := range []struct{ folders, each, rules int }{
		{50, 1000, 100}, {500, 1000, 100}, // more files
		{50, 1000, 10}, {50, 1000, 10_000}, // more rules
		{1, 20_000, 100}, {1, 200_000, 100}, // a larger folder
	} {
		p.sh(".", "mkdir -p tree")
		check(unix.Mount("tmpfs", p.path("tree"), "tmpfs", 0, fmt.Sprintf("nr_inodes=1m,uid=%d,gid=%d", p.user.UID, p.user.GID)))
		p.sh("tree", fmt.Sprintf("for d in $(seq %d); do mkdir -p src/pkg$d; seq -f src/pkg$d/file%%06g.go %d | xargs touch; done", c.folders, c.each))
		p.writePolicy(c.rules)
		samples := make([][]float64, 5)
		for range rounds {
			for i, sample := range scaleRound(p, float64(c.folders*c.each)) {
				samples[i] = append(samples[i], sample)
			}
		}
		fmt.Printf("%3d folders of %6d files, %5d rules: run -- true %3.0f ms; per file: find %.1f µs, cat %.1f µs, %.0f bytes cached, %.0f once forgotten\n",
			c.folders, c.each, c.rules, median(samples[0]), median(samples[1]), median(samples[2]), median(samples[3]), median(samples[4]))
		check(unix.Unmount(p.path("tree"), 0))
	}
}

// measureLag times how long each of a stream of the host's edits takes to show in stat.
func measureLag(p *workspace) {
	p.sh(".", "mkdir -p tree; touch tree/edited")
	p.writePolicy(100)
	m := p.mount(sandboxMount)
	defer m.unmount()
	output, _ := p.sh(".", `perl -MTime::HiRes=time,sleep -e 'for (1 .. 200) {
		truncate "tree/edited", $_; $start = time; sleep 1e-4 until -s "mnt/edited" == $_; print time - $start, "\n" }'`)
	var lags []float64
	for line := range strings.FieldsSeq(output) {
		lag, err := strconv.ParseFloat(line, 64)
		check(err)
		lags = append(lags, 1e3*lag)
	}
	fmt.Printf("the host's edit shows after %.0f ms, and at worst %.0f ms\n", median(lags), slices.Max(lags))
}

func scaleRound(p *workspace, files float64) []float64 {
	const runs = 10
	_, start := p.sh("tree", fmt.Sprintf("for i in $(seq %d); do sandboxfs run --policy ../policy.yaml -- true; done", runs))
	m := p.mount(sandboxMount)
	idle := m.memory("RssAnon")
	_, listing := p.sh(m.dir, find)
	cached := m.memory("RssAnon")
	_, reading := p.sh(m.dir, "find src -type f -exec cat {} +")
	// Renaming a directory on the host makes the kernel forget every inode beneath it.
	check(os.Rename(p.path("tree/src"), p.path("tree/away")))
	time.Sleep(3 * time.Second)
	forgotten := m.memory("RssAnon")
	m.unmount()
	check(os.Rename(p.path("tree/away"), p.path("tree/src")))
	return []float64{1e3 * start / runs, 1e6 * listing / files, 1e6 * reading / files, (cached - idle) / files, (forgotten - idle) / files}
}
