// Package autorun says which paths of a tree are held, and which changes to them are harmless.
//
// The policy's rules hold paths by name. This package adds what the host really obeys through those names:
//
//   - A rule for a name in .git holds that name in every git directory. So that no folder becomes one with something
//     planted in it, the HEAD that would make it one is held too.
//   - Whatever a held file leads to is held: the target of a symlink, git's core.hooksPath and includes, and the
//     scripts that an agent's settings name. So is each symlink on the way there, and anything that would become one.
//
// It reads only the host's tree, never a private copy, and it changes nothing.
//
// The limits: a folder is read when something in or beneath it is about to change, and the first 2,000 are read before
// the first change. A file in any other folder is not known to name anything outside that folder. What has been read
// counts for about a second, so a change that the host makes is noticed that late.
package autorun
