// Package fsops serves a mount's requests. For each it gathers the facts, has package enforce
// authorize the operation, and has the permit carry it out. It also keeps the table of open handles.
//
// It cannot write to the tree, and the linter keeps it from reading content or listing for a caller.
// Its mutexes are leaves: no other lock is taken while one is held.
package fsops
