// Package hold stores the changes that a root's sandboxes have made, and that wait for a person. It lies in the state directory:
//
//	held/ROOT/TREE/tree      the path of the directory that the changes are for: the root, or a linked worktree's git directory
//	held/ROOT/TREE/journal   one JSON line for each change to the list of entries
//	held/ROOT/TREE/files/    the private copies, each at the path that it stands for
//	held/ROOT/TREE/lock      locked during each update
//
// An [Entry] says that a path is served from the store. If files/ lacks that path, it has been removed. A directory
// exists by its entry alone. Those in files/ only lead to the copies, so the store can always write to them.
//
// Parallel sessions share a store, and so do accept, discard and undo. Each step of an update leaves the store consistent,
// so it survives a killed process. Nothing is synced, so it may not survive a power cut.
package hold
