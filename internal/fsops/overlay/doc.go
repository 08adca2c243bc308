// Package overlay holds changes. It lays a store of private copies over the host's tree, and sends each operation to one of the two.
//
// A change goes to the store if package autorun says that its path is held, or if git makes it during a checkout and a rule
// would refuse it. A second enforcer stands in front of the store, so the policy applies to a copy as it would to the host's file.
//
// Once a change is complete, it is settled. Whatever of it is harmless is passed on to the host, and a copy that has come back to
// the host's content is dropped. This package cannot write to the host's tree: it passes changes on through the first enforcer.
//
// The default list of credentials does not apply to the store. So such a path gets a copy only from git's objects, from
// stand-ins or from the sandbox, and never of the host's secrets.
//
// # Lock order
//
//  1. FS.mu. It is read-locked for a change to the host, so that no path becomes held between the question and the act.
//  2. The store's update, which other processes take too.
//  3. The Finder's lock, or the enforcers' locks.
//  4. The mutex of dirIDs or of openCopies. No call leaves this package while one of those is held.
//
// Nothing waits for a person under one of these locks.
package overlay
