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
// which closes its memory and its links in /proc to the command, and it takes orders only from
// the server.
//
// A socket stays in the network namespace that made it. So init can hand the server an [ProxyListener],
// which listens inside while the server dials from outside.
//
// The view starts as an empty tmpfs, with a /dev, a /proc and temporary folders of its own. Of the
// host it has only each [Grant], with covers mounted over what must not be seen there. Covers cannot
// be lifted: the command may not unmount, and in a user namespace of its own the kernel locks
// inherited mounts together.
// docs/confinement.md has each promise beside its limit.
package jail
