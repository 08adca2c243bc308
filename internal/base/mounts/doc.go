// Package mounts reads the mount table, and mounts and unmounts a sandbox for
// the host to see.
package mounts
