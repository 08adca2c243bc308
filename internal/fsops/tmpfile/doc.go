// Package tmpfile serves O_TMPFILE: files that have no name, until linkat gives them one.
//
// The policy decides by path, so such a file stays out of the tree. Its content is kept in the session's directory. linkat creates the
// real file and writes the content to it, as any program would, so the rules, the guards, holding and history all apply.
package tmpfile
