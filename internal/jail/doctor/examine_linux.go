package doctor

import (
	"os"

	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
	"github.com/sandboxfs/sandboxfs/internal/jail"
)

// Examine runs every check.
func Examine() (findings []Finding) {
	if query.IsUnderRun() {
		findings = append(findings, lacking(Limited, "this is the inside of a sandbox, so what follows describes it and not the machine",
			"run 'sandboxfs doctor' outside").named("sandbox"))
	}
	device := fuseDevice()
	confined := confinement(device)
	return append(findings,
		kernel(release(), confined.Status == OK).named("kernel"),
		device.named("fuse"),
		confined.named("namespaces"),
		tunDevice().named("network"),
		stateDirectory().named("state"),
		fusermount().named("fusermount3"),
		landlock().named("landlock"),
		passthrough().named("passthrough"),
		watches().named("inotify"),
		reasons(borrowDescriptor(), jail.Sysctl("kernel/yama/ptrace_scope"), os.Geteuid()).named("reasons"),
		staleMounts().named("mounts"),
	)
}
