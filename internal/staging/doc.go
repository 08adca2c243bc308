// Package staging remembers the saves that are under way, since a tool changes a file in several operations.
//
//   - [TempFiles] has the files that a process has just created, and may still rename or remove as its temp files.
//   - [RecentlyUnlinked] has the files that have just lost their name. If that is created anew, they are its earlier content.
//   - [WriteTxn] has what a handle has written since it was opened, so that a guard's refusal can be rolled back.
//
// It decides nothing, and changes the tree only through what its caller hands it.
package staging
