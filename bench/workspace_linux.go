package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// workspace is a temporary directory in which the benchmarks run as one user.
type workspace struct {
	user testbed.User
	dir  string
	env  []string
}

func newWorkspace(s settings, user testbed.User) *workspace {
	dir, err := os.MkdirTemp(testbed.Scratch(), "bench")
	check(err)
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	check(err)
	self, err := os.Executable()
	check(err)
	// Copies, which the ordinary user can reach wherever the checkout is.
	check(exec.Command("install", "-D", s.program, filepath.Join(dir, "bin", "sandboxfs")).Run())
	check(exec.Command("install", self, filepath.Join(dir, "bin", "bench")).Run())
	if s.earlierProgram != "" {
		check(exec.Command("install", s.earlierProgram, filepath.Join(dir, "bin", "sandboxfs-earlier")).Run())
	}
	check(os.Chown(dir, user.UID, user.GID))
	registry, _ := exec.Command("npm", "config", "get", "registry").Output() // without npm it is not needed
	return &workspace{user, dir, []string{
		"PATH=" + dir + "/bin:" + os.Getenv("PATH"), "HOME=" + dir, "BENCH=" + dir, "LC_ALL=C",
		"REAL_GOROOT=" + strings.TrimSpace(string(goroot)), "CGO_ENABLED=0", "GIT_CONFIG_NOSYSTEM=1",
		"npm_config_registry=" + strings.TrimSpace(string(registry)), "npm_config_update_notifier=false",
		"REGISTRY_CERTIFICATES=" + os.Getenv("NODE_EXTRA_CA_CERTS"),
	}}
}

func (p *workspace) path(name string) string { return filepath.Join(p.dir, name) }

func (p *workspace) command(ctx context.Context, dir, script string) *exec.Cmd {
	cmd := p.user.Runs(exec.CommandContext(ctx, "sh", "-ec", "cd "+dir+"; "+script))
	cmd.Dir = p.dir
	cmd.Env = p.env
	return cmd
}

// sh runs a script in one of the workspace's folders, and gives its output and its time in seconds.
func (p *workspace) sh(dir, script string) (string, float64) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	start := time.Now()
	output, err := p.command(ctx, dir, script).CombinedOutput()
	if err != nil {
		check(fmt.Errorf("%s: %w\n%.2000s", script, err, output))
	}
	return string(output), time.Since(start).Seconds()
}

// writePolicy writes the default preset with further rules of the usual shapes,
// none of which the workloads break.
func (p *workspace) writePolicy(rules int) {
	shapes := []string{
		`{path: "src/vendor%d/**", deny: [mutate-content, mutate-structure]}`,
		`{path: "**/*.key%d", deny: [read, search]}`,
		`{path: "src/*/generated%d/*.go", allow: [read, search]}`,
		`{path: "**/secrets%d", hide: true}`,
		`{path: "src/cmd/lock%d.json", deny: [delete, move]}`,
	}
	var list strings.Builder
	for i := range rules {
		fmt.Fprintf(&list, "  - "+shapes[i%len(shapes)]+"\n", i)
	}
	check(os.WriteFile(p.path("policy.yaml"), []byte("extends: default\nrules:\n"+list.String()), 0o644))
}
