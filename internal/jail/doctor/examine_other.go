//go:build !linux

package doctor

import "runtime"

// Examine reports that this system cannot run a sandbox, and checks the state directory.
func Examine() []Finding {
	return []Finding{
		lacking(Missing, "mounting needs Linux, and this is "+runtime.GOOS+"; the commands that need no mount work here",
			"use a Linux virtual machine or container for run and mount").named("kernel"),
		stateDirectory().named("state"),
	}
}
