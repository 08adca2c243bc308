// Package learn writes the policy that allows what an audit-only session did.
//
// Records are gathered into a tree of the paths that were used, with the rights that each needed. Each path then gets
// its own pattern, unless there is a stated reason to cover it with a wider one. Last, the patterns are reconciled,
// because only the most specific whitelist applies to a path, and the two ends of a rename or a link must have matching
// rights.
//
// The policy fits one run. It says nothing of whether that run should have done
// what it did, except that it leaves out what the default preset refuses.
package learn
