// Package mountplan decides which host paths outside the root the command of 'sandboxfs run' can see, and prepares its
// private home. A path is absent unless a step here grants it, so a path that no step knows about is safe.
//
// Mounts cannot keep a name in a writable directory from being created, renamed or removed. So a host
// directory is made writable only if nothing in it needs protection. A directory that must be writable and also
// has protected content gets a private overlay, or is served through FUSE under rules of its own.
//
// An agent controls the symlinks in the root. No step follows one to decide what to show or copy.
//
// A variable called "named" holds a path as the user or a program spells it, which may pass through symlinks.
// The "view" is the directory tree that the command sees.
package mountplan
