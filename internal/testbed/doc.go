// Package testbed sets up what end-to-end tests need: a private mount namespace, the built program,
// users with and without root, and real mounts that fail the test if they leak a file descriptor.
package testbed
