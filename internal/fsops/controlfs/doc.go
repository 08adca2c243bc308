// Package controlfs serves .sandboxfs, the control directory. Through it a process in the sandbox can learn the rules with
// nothing but the mount. The directory comes from memory, is left out of the root's listing, and cannot be changed.
// Nothing in it can change the session's policy.
package controlfs
