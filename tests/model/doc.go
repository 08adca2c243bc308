// Package model runs random system calls on real mounts of random trees under
// random policies, and holds each answer to four witnesses:
//
//   - a bare twin directory, which gets every call that the mount allows;
//   - package reference, a second reading of the policy language;
//   - inspect;
//   - a ledger of protected inodes, which knows nothing of how renames are judged.
//
// The host edits the backing tree between calls, and the mount must follow.
//
// Shorter tests run the same actions with reloads, under --audit-only, with answers
// to asks, and with guards. Each has a file of its own. So has the test of holding,
// in which the backing tree lags behind the twin until the changes are accepted.
//
// The seed is fixed unless -rapid.seed gives another, and -operations sets the
// length of the run. To add an action, write a function that draws a step and
// list it in actions.
package model
