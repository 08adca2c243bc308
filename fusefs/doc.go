// Package fusefs speaks the FUSE protocol for a sandbox: it turns the kernel's
// node ids into paths, keeps the kernel's caches honest, and hands each operation
// to a Backend. It holds no policy, and never touches the backing directory.
// It serves only on Linux, and its API is the program's own.
//
// # Nodes
//
// There is one node for each (parent, name). Hard links are separate nodes, so
// an operation is always judged by the name that was used. A node holds no
// descriptor. An operation pins its node and the folders above it, and a rename
// or removal waits for the pins beneath its own names and no others.
//
// # Caches
//
// The kernel answers lookups, stat, listings and reads from caches that all
// callers share, and the server never hears of those. So whatever is cached must
// be right for everyone, and OPEN, which always arrives, is the gate. Each open
// compares the file with what the kernel was last told, so it sees the current
// content whatever the timeouts are. A node whose name now leads to another file
// answers ESTALE, upon which the kernel looks the name up again and retries.
//
// # Deadlocks
//
// The kernel holds a folder's lock while a request that changes it waits, and a
// page's lock while it is read. Invalidating a name takes the first, so no handler
// may do it. Invalidating content takes the second, so it is done only with none
// of this package's locks held, while another worker can answer the read.
// Invalidating attributes takes neither. The server must never use its own mount.
// A request that waits for a person does so with none of this package's locks or pins.
package fusefs
