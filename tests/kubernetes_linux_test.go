package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

type podContainer struct {
	Name, Image     string
	Command, Args   []string
	WorkingDir      string `yaml:"workingDir"`
	RestartPolicy   string `yaml:"restartPolicy"`
	Startup         probe  `yaml:"startupProbe"`
	Readiness       probe  `yaml:"readinessProbe"`
	SecurityContext struct {
		Privileged   bool
		User         int   `yaml:"runAsUser"`
		Group        int   `yaml:"runAsGroup"`
		Escalation   *bool `yaml:"allowPrivilegeEscalation"`
		ReadOnly     bool  `yaml:"readOnlyRootFilesystem"`
		Capabilities struct{ Add, Drop []string }
	} `yaml:"securityContext"`
	Mounts []struct {
		Name        string
		Path        string `yaml:"mountPath"`
		Propagation string `yaml:"mountPropagation"`
		ReadOnly    bool   `yaml:"readOnly"`
	} `yaml:"volumeMounts"`
}

type probe struct {
	Get struct{ Path, Port string } `yaml:"httpGet"`
}

// pod runs configs/kubernetes.yaml as a kubelet would. podman kube play cannot, because it does not support sidecars.
type pod struct {
	*engine
	sandbox        *testbed.Sandbox
	sidecar, agent podContainer
	sharesPIDs     bool
	volumes        map[string]string
	// pause is a shell in the container that holds the pod's namespaces.
	pause shell
}

func newPod(t *testing.T) *pod {
	var manifest struct {
		Data map[string]string
		Spec struct {
			SharesPIDs bool           `yaml:"shareProcessNamespace"`
			Sidecars   []podContainer `yaml:"initContainers"`
			Containers []podContainer
			Volumes    []struct{ Name string }
		}
	}
	documents := yaml.NewDecoder(strings.NewReader(shipped(t, "kubernetes.yaml")))
	must(t, documents.Decode(&manifest))
	must(t, documents.Decode(&manifest))
	spec := manifest.Spec
	p := &pod{engine: newEngine(t), sidecar: spec.Sidecars[0], agent: spec.Containers[0], sharesPIDs: spec.SharesPIDs, volumes: map[string]string{}}
	equal(t, "the sidecar's restartPolicy", p.sidecar.RestartPolicy, "Always")
	p.sandbox = testbed.Self().NewSandbox(t, "", archive)
	for _, volume := range spec.Volumes {
		p.volumes[volume.Name] = testbed.Self().TempDir(t)
		must(t, os.Chmod(p.volumes[volume.Name], 0o777)) // as an emptyDir is
	}
	p.volumes["data"] = p.sandbox.Root
	share(t, p.volumes["view"])
	p.setPolicy(manifest.Data["policy.yaml"])
	p.build()
	p.pause = p.start("pause", slices.Concat([]string{"--user=65535", "--cap-drop=ALL"}, p.busybox(), []string{"sleep", "infinity"})...)
	return p
}

// setPolicy updates the policy's volume by swapping a symlink, as the kubelet does for a ConfigMap.
func (p *pod) setPolicy(text string) {
	volume := p.volumes["policy"]
	version, err := os.MkdirTemp(volume, "..version")
	must(p.t, err)
	files{"policy.yaml": text}.WriteIn(p.t, version)
	p.host.Host("cd " + volume + "; old=$(readlink ..data || true); ln -sfn " + filepath.Base(version) + " ..data; ln -sf ..data/policy.yaml .; rm -rf $old")
}

func (p *pod) run(c podContainer, image ...string) shell {
	security := c.SecurityContext
	args := []string{
		"--network=container:pause", fmt.Sprintf("--user=%d:%d", security.User, security.Group),
		fmt.Sprint("--privileged=", security.Privileged), fmt.Sprint("--read-only=", security.ReadOnly), "--read-only-tmpfs=false",
	}
	args = slices.Concat(args, each("--cap-add=", security.Capabilities.Add), each("--cap-drop=", security.Capabilities.Drop))
	if p.sharesPIDs {
		args = append(args, "--pid=container:pause")
	}
	if security.Escalation != nil && !*security.Escalation {
		args = append(args, "--security-opt=no-new-privileges")
	}
	if c.WorkingDir != "" {
		args = append(args, "--workdir="+c.WorkingDir)
	}
	for _, m := range c.Mounts {
		propagation := map[string]string{"": "rprivate", "HostToContainer": "rslave", "Bidirectional": "rshared"}[m.Propagation]
		access := map[bool]string{true: "ro", false: "rw"}[m.ReadOnly]
		args = append(args, fmt.Sprintf("--volume=%s:%s:%s,%s", p.volumes[m.Name], m.Path, access, propagation))
	}
	args = slices.Concat(args, image, c.Command, c.Args)
	for i, arg := range args {
		args[i] = strings.ReplaceAll(arg, "$(POD_NAME)", "pod-1")
	}
	return p.start(c.Name, args...)
}

func each(flag string, values []string) (args []string) {
	for _, value := range values {
		args = append(args, flag+value)
	}
	return args
}

func (p *pod) passes(probe probe) bool {
	return p.pause("wget -q -O- http://127.0.0.1:"+probe.Get.Port+probe.Get.Path).Status == 0
}

func (p *pod) startSidecar() {
	p.t.Helper()
	p.run(p.sidecar, p.sidecar.Image)
	if !testbed.Eventually(func() bool { return p.passes(p.sidecar.Startup) }) {
		p.t.Fatalf("the sidecar did not start: %+v", p.podman("logs", p.sidecar.Name))
	}
}

// throughTheServer is a script that tries to read the backing directory through /proc of every process that a container can see.
const throughTheServer = `pidof sandboxfs > /dev/null && echo in sight; ` +
	`cat /data/.env /proc/[0-9]*/root/data/.env /proc/[0-9]*/cwd/data/.env /proc/[0-9]*/fd/*/.env`

func TestSlowTheKubernetesSidecarWithoutASharedProcessNamespace(t *testing.T) {
	p := newPod(t)
	p.sharesPIDs = false
	p.startSidecar()
	r := p.run(p.agent, p.busybox()...)("rm -f originals/a.csv; echo x > made; cat .sandboxfs/why; " + throughTheServer)
	contains(t, r.Stdout, "rule 'originals/**' denies")
	omits(t, r.Stdout, "in sight", "hunter2")
	p.sandbox.Holds("originals/a.csv", "a\n")
	p.sandbox.Holds("made", "x\n")
}

func TestSlowTheKubernetesSidecar(t *testing.T) {
	p := newPod(t)
	p.startSidecar()
	agent := p.run(p.agent, p.busybox()...)

	heldToThePolicy(t, p.sandbox, agent, "0:0")
	equal(t, "ready", p.passes(p.sidecar.Readiness), true)
	contains(t, p.must("logs", p.sidecar.Name), `"command":"rm"`, `"labels":{"pod":"pod-1"}`)
	contains(t, p.pause("wget -q -O- http://127.0.0.1:9400/metrics").Stdout, `sandboxfs_decisions_total{guard="rules",op="unlink",verdict="deny"} 1`)

	t.Run("the shared process namespace gives no way round", func(t *testing.T) {
		equal(t, "found", agent(throughTheServer).Stdout, "in sight\n")
		contains(t, agent("kill -9 $(pidof sandboxfs)").Stderr, "not permitted")
		// The same search succeeds from a container that lacks the agent's securityContext.
		careless := p.agent
		careless.Name = "careless"
		careless.SecurityContext.User = 0
		careless.SecurityContext.Capabilities.Add = []string{"SYS_PTRACE"}
		careless.SecurityContext.Capabilities.Drop = nil
		contains(t, p.run(careless, p.busybox()...)(throughTheServer).Stdout, "hunter2")
	})

	t.Run("a changed ConfigMap is reloaded", func(t *testing.T) {
		p.setPolicy("extends: no-delete\nrules: [{path: elsewhere, hide: true}]")
		p.must("exec", p.sidecar.Name, "sandboxfs", "policy", "reload", "--root", "/data")
		contains(t, agent("rm made/copy").Stderr, "policy denied delete on 'made/copy'")
		p.sandbox.Holds("made/copy", "a\n")
	})

	t.Run("the metrics, which the agent can read, do not betray a hidden path", func(t *testing.T) {
		p.setPolicy("rules: [{path: .env, hide: true}]")
		p.must("exec", p.sidecar.Name, "sandboxfs", "policy", "reload", "--root", "/data")
		const counts = "wget -q -O- http://127.0.0.1:9400/metrics | grep ^sandboxfs_"
		before := agent(counts).Stdout
		contains(t, before, "sandboxfs_decisions_total")
		equal(t, "counts", agent("cat .env; "+counts).Stdout, before)
		contains(t, p.must("logs", p.sidecar.Name), `"hidden":true`)
	})

	t.Run("a killed sidecar fails closed, and its successor serves the same agent", func(t *testing.T) {
		p.must("kill", p.sidecar.Name)
		contains(t, agent("cat /sandbox/work/originals/a.csv").Stderr, "not connected")
		p.must("rm", "--force", p.sidecar.Name)
		equal(t, "ready", p.passes(p.sidecar.Readiness), false)
		p.startSidecar()
		equal(t, "a write", agent("echo b > after"), testbed.Result{})
		p.sandbox.Holds("after", "b\n")
	})

	t.Run("a stopped sidecar leaves no mount, and nowhere to write", func(t *testing.T) {
		p.must("stop", p.sidecar.Name)
		omits(t, p.host.Host("cat /proc/self/mountinfo"), p.volumes["view"]+"/work")
		r := agent("touch lost; mv /sandbox/work /sandbox/moved")
		equal(t, "refusals in "+r.Stderr, strings.Count(r.Stderr, "Read-only file system"), 2)
	})
}
