package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
)

type cell struct{ row, filesystem string }

// results holds each cell's samples, and what each row must print.
type results struct {
	samples map[cell][]float64
	outputs map[string]string
	rows    []string
}

// logRow is the one row that is a size and not a time.
const logRow = "npm ci's log"

func compare(p *workspace, s settings) {
	p.sh(".", makeTree)
	chosen := []filesystem{bare}
	for _, f := range filesystems {
		if s.filesystems.MatchString(f.name) && (f != earlier || s.earlierProgram != "") {
			chosen = append(chosen, f)
		}
	}
	prepared := prepare(p, s)
	r := results{samples: map[cell][]float64{}, outputs: map[string]string{}}
	// Each run inherits the memory and the free inodes that the last one left, so shuffle the order of the filesystems.
	order := rand.New(rand.NewPCG(1, 1))
	for range s.rounds {
		for _, w := range prepared {
			for _, i := range order.Perm(len(chosen)) {
				if isOtherMount := chosen[i].serve != ""; !w.isProject || !isOtherMount {
					r.run(p, chosen[i], w)
				}
			}
		}
	}
	r.print(chosen)
}

// prepare sets up the workloads that the settings choose, and returns them.
func prepare(p *workspace, s settings) (chosen []workload) {
	for _, w := range workloads {
		if !slices.ContainsFunc(w.steps, func(st step) bool { return st.name != "" && s.rows.MatchString(st.name) }) {
			continue
		}
		if _, err := exec.LookPath(w.program); w.program != "" && err != nil {
			fmt.Printf("Leaving out %q, since %s is not installed.\n", w.steps[0].name, w.program)
			continue
		}
		p.sh("tree", w.setUp)
		chosen = append(chosen, w)
	}
	return chosen
}

func (r *results) run(p *workspace, f filesystem, w workload) {
	p.sh("tree", w.before)
	p.sh("tree", "sandboxfs trust; sync -f .") // Go's source tracks keys for its tests
	sh := p.startShell(f)
	for _, st := range w.steps {
		if st.waitForExpiry {
			time.Sleep(2 * time.Second)
		}
		output, seconds := sh.run(st.script)
		if st.name == "" {
			continue
		}
		if expected, seen := r.outputs[st.name]; seen && output != expected {
			check(fmt.Errorf("%s on %s printed %.200q, and elsewhere %.200q", st.name, f.name, output, expected))
		}
		r.outputs[st.name] = output
		r.add(st.name, f, seconds)
	}
	sh.stop()
	if size := logSize(p); size > 0 && w.steps[0].script == install {
		r.add(logRow, f, size)
	}
	p.sh(".", "chmod -Rf u+rwx .local || true; rm -rf .local/state") // so that no later step spends time on pruning
	p.sh("tree", w.after)
}

// logSize is the bytes in the logs of the workspace's sessions.
func logSize(p *workspace) float64 {
	output, _ := p.sh(".", "cat .local/state/sandboxfs/sessions/*/log.jsonl 2> /dev/null | wc -c")
	size, err := strconv.ParseFloat(strings.TrimSpace(output), 64)
	check(err)
	return size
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
		line(row, func(f filesystem) string { return r.cellText(row, f) })
	}
	check(w.Flush())
}

func (r *results) cellText(row string, f filesystem) string {
	samples := r.samples[cell{row, f.name}]
	switch {
	case samples == nil:
		return ""
	case row == logRow:
		return fmt.Sprintf("%.2f MB", median(samples)/1e6)
	case f == bare:
		return fmt.Sprintf("%.0f ms", 1000*median(samples))
	}
	return fmt.Sprintf("%.2fx", median(samples)/median(r.samples[cell{row, bare.name}]))
}
