// Package history keeps what a session changes, as it was before, and can put it back.
//
// A [Keeper] is told of each change before it reaches the tree. It appends facts to a
// journal: what a path led to at first, what a file was like, and how the session left
// each. Content is kept only when it is about to be lost, so renaming a large folder
// copies nothing.
//
// A [Past] compares the journal with the tree. It does not replay operations backwards:
// it works out what differs now, and so can be interrupted and run again.
//
// Every fact is written before its change is made, which makes history safe from a killed
// server. Nothing is synced, so it is not safe from a power cut.
//
// docs/history.md has the layout of the store.
package history
