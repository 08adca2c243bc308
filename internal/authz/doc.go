// Package authz decides whether an operation may happen.
//
// [Authorizer.Decide] is a pure function of the operation, the policy and what is in the tree. It takes no lock,
// reads no clock, and writes nothing. The mount, inspect and the hook all use it, so they cannot disagree.
//
// A decision has two steps. The operation is first split into checks, each of one path and one tool, which the
// policy's rules answer. Then the guards that look at content or at the session's past hear of it as events.
package authz
