// Package learn writes the policy that allows what an audit-only session did.
//
// Records are gathered into a tree of the paths that were used, with the rights
// that each took. Each path then gets a pattern of its own, but for those that a
// stated reason folds into a wider one. Last, the patterns are made to agree: only
// the most specific whitelist counts, and the two ends of a rename or a link must
// be treated alike.
//
// The policy fits one run. It says nothing of whether that run should have done
// what it did, except that it leaves out what the default preset refuses.
package learn
