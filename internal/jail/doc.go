// Package jail confines a command so that its only way to the root is the FUSE mount.
//
// Three processes take part:
//
//	server    the caller: stays outside every namespace and serves the device
//	init      this program again, as pid 1 of new mount, pid, IPC and (unless root) user namespaces
//	command   init's child, with no privilege
//
// [Start] spawns init and makes the FUSE superblock with it. [Jail.Run] sends init the plan: init
// builds the view, starts the command, and reports when it stops or ends. When init exits, the
// kernel kills whatever else is inside and drops the mounts, so a crash leaves nothing behind.
//
// The command is hostile, and init is trusted. Init keeps its capabilities and is not dumpable,
// which closes its memory and its links in /proc to the command, and it accepts requests only from
// the server.
//
// A socket stays in the network namespace that made it. So init makes the sockets of a [Network],
// with which the server listens inside while it dials from outside.
//
// The view is the directory tree that the command sees. It starts as an empty tmpfs, with a /dev, a /proc
// and temporary directories of its own. The only host paths in it are those of each [Grant].
// A hidden path beneath a grant is covered: an empty tmpfs or /dev/null is mounted over it. The command
// cannot remove such a mount: it may not unmount, and in a user namespace of its own the kernel locks
// inherited mounts together.
//
// The server restricts itself too, with [ConfineServer], whether or not it has a jail.
//
// docs/security.md has each promise beside its limit.
package jail
