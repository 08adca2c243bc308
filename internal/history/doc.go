// Package history records the earlier state of everything that a session changes, and can restore it.
//
// A [Recorder] is told of each change before the change reaches the tree. It appends entries to a journal: which file a path led
// to, that file's metadata, and how the session left both. A file's content is backed up only when it is about to be lost, so
// renaming a large folder copies nothing.
//
// At a checkpoint the Recorder stops tracking every path and file, so the journal can be read from any checkpoint on. The Recorder
// also describes a file again when someone else has changed it. The journal's reader tells these two cases apart. "Others" and
// "someone else" mean any writer outside the session, such as the user's editor.
//
// A [Snapshot] compares the journal with the tree. It does not replay operations backwards: it works out what differs now, so an
// undo can be interrupted and run again.
//
// The journal announces each change before the change is made, so history survives a killed server. Nothing is synced, so history
// may not survive a power cut.
//
// docs/formats.md has the layout of the store, which is the directory that holds the journal and the backups.
package history
