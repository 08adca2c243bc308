// Package tests drives the built program through real mounts with real tools.
package tests
