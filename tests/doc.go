// Package tests drives the built program through real mounts with real tools.
//
// The tests run in parallel, each in a process and a mount namespace of its own, so a test needs no t.Parallel
// and may mount over any path. Subtests share their test's process and namespace.
//
// A test whose name starts with TestSlow or TestRace is left out of make test. The flag -slow runs those tests.
package tests
