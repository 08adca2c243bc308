package tests

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

type composeService struct {
	Image, User, PID          string
	Command, Devices, Volumes []string
	Init                      bool
	WorkingDir                string   `yaml:"working_dir"`
	Network                   string   `yaml:"network_mode"`
	CapAdd                    []string `yaml:"cap_add"`
	CapDrop                   []string `yaml:"cap_drop"`
	Security                  []string `yaml:"security_opt"`
	DependsOn                 any      `yaml:"depends_on"`
	Healthcheck               struct {
		Test     []string
		Interval string
	}
}

// arguments translates the service into arguments for podman run. folders replaces the compose file's relative paths.
func (c composeService) arguments(folders *strings.Replacer, image ...string) []string {
	args := slices.Concat(each("--device=", c.Devices), each("--cap-add=", c.CapAdd), each("--cap-drop=", c.CapDrop), each("--security-opt=", c.Security))
	for flag, value := range map[string]string{
		"--user=": c.User, "--workdir=": c.WorkingDir, "--network=": c.Network, "--pid=": strings.Replace(c.PID, "service:", "container:", 1),
	} {
		if value != "" {
			args = append(args, flag+value)
		}
	}
	if c.Init {
		args = append(args, "--init")
	}
	for _, volume := range c.Volumes {
		args = append(args, "--volume="+folders.Replace(volume))
	}
	return slices.Concat(args, image, c.Command)
}

func TestSlowTheComposeFile(t *testing.T) {
	var file struct {
		Services struct{ Sandboxfs, Agent composeService }
	}
	decoder := yaml.NewDecoder(strings.NewReader(shipped(t, "compose.yaml")))
	decoder.KnownFields(true) // so that no setting goes untested
	must(t, decoder.Decode(&file))
	server := file.Services.Sandboxfs
	agent := file.Services.Agent

	e := newEngine(t)
	testbed.NeedPrograms(t, "catatonit")
	s := testbed.Self().NewSandbox(t, "", archive)
	testbed.User{UID: 2000, GID: 2001}.Own(t, s.Root)
	files{"policy/policy.yaml": archivePolicy, "view/": ""}.WriteIn(t, s.Home)
	view := filepath.Join(s.Home, "view")
	share(t, view)
	folders := strings.NewReplacer("./project", s.Root, "./", s.Home+"/")
	e.build()
	e.start("sandboxfs", server.arguments(folders, server.Image)...)
	check := append([]string{"exec", "sandboxfs"}, server.Healthcheck.Test[1:]...)
	if !testbed.Eventually(func() bool { return e.podman(check...).Status == 0 }) {
		t.Fatalf("the server is not healthy: %+v", e.podman("logs", "sandboxfs"))
	}
	sh := e.start("agent", agent.arguments(folders, e.busybox()...)...)

	heldToThePolicy(t, s, sh, "2000:2001")
	equal(t, "found", sh(throughTheServer).Stdout, "in sight\n")
	e.must("stop", "sandboxfs")
	omits(t, s.Host("cat /proc/self/mountinfo"), view+"/work")
}
