// Package mountplan decides what run's command has of the machine outside the root, and prepares its
// private home. Everything is absent unless a step here grants it, so what no step knows is safe.
//
// Mounts cannot keep a name in a writable folder from being created, renamed or removed. So a
// host folder is made writable only if nothing in it needs guarding. One that mixes the two gets
// a private layer, or is served through FUSE under rules of its own.
//
// An agent controls the symlinks in the root. No step follows one to decide what to show or copy.
package mountplan
