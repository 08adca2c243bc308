// Package fusefs speaks the FUSE protocol for a sandbox: it turns the kernel's
// node ids into paths, invalidates the kernel's caches, and hands each operation
// to a Backend. It holds no policy, and never touches the backing directory.
// It serves only on Linux, and its API is meant for sandboxfs alone.
//
// # Nodes
//
// There is one node for each (parent, name). Hard links are separate nodes, so
// an operation is always authorized by the name that was used. A node holds no
// file descriptor.
//
// A pin is a shared lock on a path: an operation pins its node and the directories
// above it. A claim is an exclusive lock on a name: link, rename, unlink and rmdir
// claim their names, and wait for the pins at or beneath those names.
//
// # Caches
//
// The kernel answers lookups, stat, listings and reads from caches that all callers
// share, without asking the server. So whatever is cached must be right for every
// caller, and access is checked at OPEN, which always reaches the server. Each open
// compares the file with what the kernel was last told, so it sees the current
// content whatever the TTLs are. A node whose name now leads to another file
// answers ESTALE, upon which the kernel looks the name up again and retries.
//
// # Lock order
//
// Take the locks in this order:
//
//  1. replayer.mu.
//  2. Pins and claims. One call takes all that a request needs.
//  3. openState.mu, of one node.
//  4. At most one of nodeTable.mu, handleTable.mu, lockTable.mu, watchTable.mu,
//     ownChanges.mu, deferredInvalidations.mu and kernel.mu.
//
// nodeTable.mu guards the pins and claims, and is released while waiting for them.
// It is held during vfs.File.Bind on an unlinked file and during Reload's callback,
// so neither may call back into this package.
//
// # The kernel's locks
//
// The kernel holds a directory's lock while a request that changes the directory is
// unanswered, and a page's lock while the page is read. To avoid deadlock:
//
//   - No request handler may invalidate a name, because that takes the directory's lock.
//   - Invalidate content only with none of this package's locks held, and while another
//     worker can answer a read, because that takes the pages' locks. dropListingAt is an
//     exception, because a listing's pages are not locked while the kernel waits for a reply.
//   - Attributes may be invalidated at any time, because that takes neither lock.
//   - The server must never use its own mount.
//   - A request that waits for approval must hold none of this package's locks or pins.
package fusefs
