// Package testbed gives tests a machine to work on: a mount namespace of their
// own, the built program, users with and without root, and real mounts that
// fail the test if they leak.
package testbed
