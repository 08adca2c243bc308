package policytest

import (
	"github.com/sandboxfs/sandboxfs/internal/inspect"
	"github.com/sandboxfs/sandboxfs/internal/inspect/client"
	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
)

// Run checks a file of expected verdicts against c's answers. The file's paths start where the policy's own patterns do.
func Run(c *client.Client, file string) (Result, error) {
	entries, err := Load(file)
	if err != nil {
		return Result{}, err
	}
	atRoot := *c
	atRoot.Dir = c.PatternsStart()
	return Check(entries, func(path string) (inspect.Report, error) {
		reply, err := atRoot.Ask(query.Request{Op: query.InspectOp}, path)
		if err != nil {
			return inspect.Report{}, err
		}
		return reply.Reports[0], nil
	})
}
