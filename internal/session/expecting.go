package session

import (
	"github.com/sandboxfs/sandboxfs/internal/expect"
	"github.com/sandboxfs/sandboxfs/internal/gate"
	"github.com/sandboxfs/sandboxfs/internal/query"
)

// Test checks a file of expected verdicts. Its paths start from the root, whatever the working directory.
func (a *Asker) Test(file string) (expect.Result, error) {
	entries, err := expect.Load(file)
	if err != nil {
		return expect.Result{}, err
	}
	atRoot := *a
	atRoot.Dir = a.Root
	return expect.Check(entries, func(path string) (gate.Report, error) {
		reply, err := atRoot.Ask(query.Request{Op: "inspect"}, path)
		if err != nil {
			return gate.Report{}, err
		}
		return reply.Reports[0], nil
	})
}
