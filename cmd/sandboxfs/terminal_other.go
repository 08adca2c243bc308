//go:build !linux

package main

// takeTerminal is only needed at the end of a run, which needs Linux.
func takeTerminal() bool { return false }
