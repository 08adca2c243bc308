// Package tree is the only code that touches the backing directory.
//
// Every path is resolved from the root's descriptor by openat2, beneath it and
// through no symlink, and its last name is never followed. So the path that was
// judged is the path acted on, whatever is swapped in meanwhile, and nothing
// outside the root is reached.
//
// The limit: a folder that the host moves out of the root while one call is
// using it is still the subject of that one call.
//
// Away from Linux, a Tree only describes files.
package tree
