// Package manualclock mounts a sandbox whose session's clock moves only when the test advances it.
//
// The session runs in a second copy of the test program. It cannot share the test's process, because
// a server forbids its process to start programs, changes its umask, and may be killed by the test.
package manualclock
