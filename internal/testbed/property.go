package testbed

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// CheckProperty runs a property from a fixed seed, unless -rapid.seed gives another.
func CheckProperty(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		Must(t, seed.Set("1"))
	}
	rapid.Check(t, property)
}
