package tests

import (
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func TestASaveThroughATempFileIsLoggedAsTheEditThatWasAllowed(t *testing.T) {
	s := testbed.Ordinary().NewSandbox(t, `rules: [{path: "**", allow: [read, search, mutate-content]}]`, files{"f": "a\n"})
	s.Works("sed -i s/a/b/ f")
	s.Holds("f", "b\n")
	renames := 0
	for _, record := range s.Log() {
		if record["group"] == "mutate-structure" {
			t.Errorf("no rule allows this: %v", record)
		}
		if record["op"] == "rename" && record["tool"] == "edit" && record["to"] == "f" {
			renames++
		}
	}
	equal(t, "renames logged as an edit of f", renames, 1)
}
