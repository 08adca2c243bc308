// Package enforce carries out the decisions of package authz. It asks a person where the policy
// says so, writes the log, keeps history, and only then acts on the tree.
//
// An Enforcer is a session's only holder of a tree.Writer, and never hands it out. So there are
// three ways to change the tree:
//
//   - a [Permit], which only [Enforcer.Authorize] gives, and which is good for one kind of operation on one path;
//   - a [File], which holds each write to the rights of its open. Only a Permit gives one that has a name in the tree;
//   - the changes that the enforcer makes by itself, all of which are in unjudged_linux.go.
//
// # Lock order
//
//  1. File.historyMu
//  2. File.txnMu
//  3. staging.WriteTxn
//  4. Enforcer.names (the root's before a secondary mount's)
//  5. any other mutex, here or in history, staging, approval or audit. None of these is held while one above is taken.
//     provisionalFiles.mu and madeFiles.mu are among them, and are never held together.
//
// Nothing sleeps, waits for a person or writes to a process's terminal under a lock.
// Such work is left for [Enforcer.Await] and [Enforcer.Finish].
package enforce
