// Package reach decides what run's command can reach outside the root: what the user has asked
// for, the package caches, a linked worktree's git directory, and an agent's own folder.
//
// Mounts cannot keep a name in a writable folder from being created, renamed or removed. So a
// host folder is made writable only if nothing in it needs guarding. One that mixes the two gets
// a private layer, or is served through FUSE under rules of its own.
package reach
