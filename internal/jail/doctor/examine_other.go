//go:build !linux

package doctor

import "runtime"

// Examine has one thing to say where no sandbox can run.
func Examine() []Finding {
	return []Finding{
		lacking(Missing, "mounting needs Linux, and this is "+runtime.GOOS+"; the commands that need no mount work here",
			"use a Linux virtual machine or container for run and mount").of("kernel"),
		stateDirectory().of("state"),
	}
}
