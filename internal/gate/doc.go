// Package gate answers whether an operation may happen, records the answer, and
// only then has the tree carry it out. The FUSE server has no other way to the tree.
//
// A Judge turns an operation into checks and puts them to the pipeline. It has
// no side effects, and serves inspect and the mount alike. A Gate adds what only
// a live session has: callers, open handles, scratch files and the log.
//
// The caller of a Gate keeps an operation's paths from being renamed or removed
// through the mount until it returns.
package gate
