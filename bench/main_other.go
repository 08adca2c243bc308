//go:build !linux

package main

import "log"

func main() { log.Fatal("bench: mounts need Linux") }
