package session

import (
	"github.com/sandboxfs/sandboxfs/internal/inspect"
	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
	"github.com/sandboxfs/sandboxfs/internal/policytool/policytest"
)

// Test checks a file of expected verdicts. Its paths start from the root, whatever the working directory.
func (a *Asker) Test(file string) (policytest.Result, error) {
	entries, err := policytest.Load(file)
	if err != nil {
		return policytest.Result{}, err
	}
	atRoot := *a
	atRoot.Dir = a.Root
	return policytest.Check(entries, func(path string) (inspect.Report, error) {
		reply, err := atRoot.Ask(query.Request{Op: "inspect"}, path)
		if err != nil {
			return inspect.Report{}, err
		}
		return reply.Reports[0], nil
	})
}
