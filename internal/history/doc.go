// Package history keeps what a session changes, as it was before, and can put it back.
//
// A [Recorder] is told of each change before it reaches the tree. It appends facts to a journal: what a path
// led to, what a file was like, and how the session left each. Content is kept only when it is about to be
// lost, so renaming a large folder copies nothing.
//
// At a checkpoint the Recorder forgets all that it has said. So the journal can be read from any checkpoint on.
// It also describes a file again when someone else has changed it. The reader tells the two apart.
//
// A [Snapshot] compares the journal with the tree. It does not replay operations backwards:
// it works out what differs now, so an undo can be interrupted and run again.
//
// Every fact is written before its change is made, which makes history safe from a killed
// server. Nothing is synced, so it is not safe from a power cut.
//
// docs/history.md has the layout of the store.
package history
