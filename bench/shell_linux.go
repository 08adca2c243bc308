package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"
)

// endOfOutput is what the shell prints after each script, with the script's exit status.
const endOfOutput = "bench: exit status "

// shell is a running sh whose working directory is the tree, as one filesystem shows it. So no step pays for starting a sandbox.
type shell struct {
	cmd    *exec.Cmd
	input  io.WriteCloser
	output *bufio.Scanner
	mount  *mount
	cancel context.CancelFunc
}

func (p *workspace) startShell(f filesystem) *shell {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	m := p.mount(f)
	sh := &shell{cmd: p.command(ctx, m.dir, "exec 2>&1 "+f.wrapper+" sh"), mount: m, cancel: cancel}
	var err error
	sh.input, err = sh.cmd.StdinPipe()
	check(err)
	output, err := sh.cmd.StdoutPipe()
	check(err)
	sh.output = bufio.NewScanner(output)
	check(sh.cmd.Start())
	// /dev/shm is in memory on every side, unlike /tmp.
	_, err = io.WriteString(sh.input, "export TMPDIR=$(mktemp -d -p /dev/shm)\n")
	check(err)
	sh.run("stat .")
	return sh
}

// run gives a script's output, and its time in seconds.
func (sh *shell) run(script string) (string, float64) {
	start := time.Now()
	_, err := fmt.Fprintf(sh.input, "(set -e; %s) < /dev/null; echo %q$?\n", script, endOfOutput)
	check(err)
	var output strings.Builder
	for sh.output.Scan() && sh.output.Text() != endOfOutput+"0" {
		output.WriteString(sh.output.Text() + "\n")
		if strings.HasPrefix(sh.output.Text(), endOfOutput) {
			break
		}
	}
	if sh.output.Text() != endOfOutput+"0" {
		check(fmt.Errorf("%s failed:\n%.2000s", script, output.String()))
	}
	return output.String(), time.Since(start).Seconds()
}

func (sh *shell) stop() {
	defer sh.cancel()
	sh.run(`rm -r "$TMPDIR"`)
	check(sh.input.Close())
	for sh.output.Scan() { // a closing summary
	}
	check(sh.cmd.Wait())
	sh.mount.unmount()
}
