// Package controlfs serves .sandboxfs, the folder from which a process in the sandbox
// learns the rules with nothing but the mount. It comes from memory, is never
// listed, and cannot be changed. Nothing in it can alter the session.
package controlfs
