package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"text/tabwriter"
	"time"
)

// step is a script that is run in the mount. One with no name is not timed.
type step struct {
	name, script string
	// before runs in the bare directory before mounting, and after runs there after unmounting.
	before, after string
	// waitForExpiry delays the step by two seconds, so that one-second caches have expired.
	waitForExpiry bool
}

const (
	find = `find src -printf '%s\n' | wc -l`
	grep = `grep -r 'func Open' src | wc -l`
	git  = `git status --porcelain`
	// makeOld gives history 10,000 files that were there before the session.
	makeOld = `mkdir old; git ls-files src | head -n 10000 | tar cT - | tar xC old`
	edit    = `find old -type f -exec sh -c 'for f; do echo edited >> "$f"; done' sh {} +`
)

// workloads each start on a fresh mount. A timed step's output must be the same on every filesystem.
var workloads = [][]step{
	{{name: "find, first", script: find}, {name: "find, again", script: find, waitForExpiry: true}},
	{{name: "grep -r, first", script: grep}, {name: "grep -r, again", script: grep, waitForExpiry: true}},
	// The first status brings the index in line with the inode numbers that this filesystem shows.
	{{script: git + "; " + git}, {name: "git status", script: git, waitForExpiry: true}},
	{{script: "mkdir out"}, {name: "tar x", script: `tar xf "$BENCH/src.tar" -C out`}, {name: "rm -rf", script: "rm -rf out"}},
	{{name: "delete old files", script: "rm -rf old", before: makeOld, after: "rm -rf old"}},
	{{name: "edit old files", script: edit, before: makeOld, after: "rm -rf old"}},
	{
		{name: "large file", script: "dd if=/dev/zero of=large bs=1M count=1024 status=none; dd if=large of=/dev/null bs=1M status=none"},
		{script: "rm large"},
	},
	{{name: "go build", script: `GOROOT=$PWD GOCACHE=$BENCH/cache "$REAL_GOROOT/bin/go" build text/template`}, {script: `rm -r "$BENCH/cache"`}},
}

// makeTree is Go's own source under git, laid out so that it also serves as GOROOT.
const makeTree = `mkdir tree; cd tree; cp -rL "$REAL_GOROOT/src" "$REAL_GOROOT/VERSION" "$REAL_GOROOT/go.env" .; chmod -R u+w .
	ln -s "$REAL_GOROOT/pkg" pkg; tar cf ../src.tar src
	git init -q; git add -A; git -c gc.auto=0 -c user.name=bench -c user.email=bench@example.com commit -qm tree`

type cell struct{ row, filesystem string }

// results holds each cell's samples, and what each row must print.
type results struct {
	samples map[cell][]float64
	outputs map[string]string
	rows    []string
}

const (
	cpuRow    = "server CPU, s"
	memoryRow = "server peak, MB"
)

func compare(p *workspace, s settings) {
	p.sh(".", makeTree)
	p.writePolicy(100)
	chosen := []filesystem{bare}
	for _, f := range append([]filesystem{sandboxfs, strict, noHistory}, peers...) {
		if s.filesystems.MatchString(f.name) {
			chosen = append(chosen, f)
		}
	}
	r := results{samples: map[cell][]float64{}, outputs: map[string]string{}}
	// Each run inherits the memory and the free inodes that the last one left, so shuffle the order of the filesystems.
	order := rand.New(rand.NewPCG(1, 1))
	for range s.rounds {
		cpu := map[string]float64{}
		peak := map[string]float64{}
		for _, steps := range workloads {
			if !slices.ContainsFunc(steps, func(st step) bool { return st.name != "" && s.rows.MatchString(st.name) }) {
				continue
			}
			for _, i := range order.Perm(len(chosen)) {
				f := chosen[i]
				used, memory := r.run(p, f, steps)
				cpu[f.name] += used
				peak[f.name] = max(peak[f.name], memory/1e6)
			}
		}
		for _, f := range chosen {
			r.add(cpuRow, f, cpu[f.name])
			r.add(memoryRow, f, peak[f.name])
		}
	}
	r.print(chosen)
}

func (r *results) run(p *workspace, f filesystem, steps []step) (cpu, peak float64) {
	p.sh("tree", steps[0].before)
	p.sh(".", "sync -f .")
	defer p.sh(".", "rm -rf .local/state") // so that no later step spends time on pruning
	defer p.sh("tree", steps[0].after)
	m := p.mount(f)
	for _, st := range steps {
		if st.waitForExpiry {
			time.Sleep(2 * time.Second)
		}
		output, seconds := p.sh(m.dir, st.script)
		if st.name == "" {
			continue
		}
		if expected, seen := r.outputs[st.name]; seen && output != expected {
			check(fmt.Errorf("%s on %s printed %.200q, and elsewhere %.200q", st.name, f.name, output, expected))
		}
		r.outputs[st.name] = output
		r.add(st.name, f, seconds)
	}
	return m.unmount()
}

func (r *results) add(row string, f filesystem, sample float64) {
	if !slices.Contains(r.rows, row) {
		r.rows = append(r.rows, row)
	}
	r.samples[cell{row, f.name}] = append(r.samples[cell{row, f.name}], sample)
}

func (r *results) print(filesystems []filesystem) {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	line := func(label string, text func(filesystem) string) {
		for _, f := range filesystems {
			label += "\t" + text(f)
		}
		_, _ = fmt.Fprintln(w, label+"\t")
	}
	line("", func(f filesystem) string { return f.name })
	for _, row := range r.rows {
		line(row, func(f filesystem) string {
			value := median(r.samples[cell{row, f.name}])
			usage := row == cpuRow || row == memoryRow
			switch {
			case usage && f == bare:
				return ""
			case usage:
				return fmt.Sprintf("%.1f", value)
			case f == bare:
				return fmt.Sprintf("%.0f ms", 1000*value)
			default:
				return fmt.Sprintf("%.2fx", value/median(r.samples[cell{row, bare.name}]))
			}
		})
	}
	check(w.Flush())
}
