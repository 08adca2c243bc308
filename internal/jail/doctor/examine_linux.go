package doctor

import (
	"os"

	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
)

// Examine runs every check.
func Examine() (findings []Finding) {
	if os.Getenv(query.RootVariable) != "" && query.Connect("/") != nil {
		findings = append(findings, lacking(Limited, "this is the inside of a sandbox, so what follows describes it and not the machine",
			"run 'sandboxfs doctor' outside").of("sandbox"))
	}
	device := fuseDevice()
	confined := confinement(device)
	return append(findings,
		kernel(release(), confined.Status == OK).of("kernel"),
		device.of("fuse"),
		confined.of("namespaces"),
		stateDirectory().of("state"),
		fusermount().of("fusermount3"),
		landlock().of("landlock"),
		passthrough().of("passthrough"),
		watches().of("inotify"),
		reasons(borrowDescriptor(), sysctl("kernel/yama/ptrace_scope"), os.Geteuid()).of("reasons"),
		staleMounts().of("mounts"),
	)
}
