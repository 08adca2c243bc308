// Package rego evaluates rules that are written for agentjail, on OPA. It gives their candidates, and resolves nothing.
//
// A program's answer depends on its input alone: it has no network, no clock and no randomness. Its time
// is bounded, but not its memory, and a single built-in may overrun before it notices.
package rego

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/metrics"
	"github.com/open-policy-agent/opa/v1/storage"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
	"github.com/open-policy-agent/opa/v1/topdown"
	"github.com/open-policy-agent/opa/v1/topdown/cache"

	"github.com/sandboxfs/sandboxfs/policy"
)

const (
	timeLimit = time.Second
	// After overruns evaluations in a row have run out of time, none is tried for restTime.
	// A listing would otherwise wait out the limit for each of its entries.
	overruns = 3
	restTime = 10 * time.Second
	// maxPatterns is how many compiled regular expressions and globs are kept. OPA by itself keeps 100.
	maxPatterns = 2000
)

var errTimedOut = fmt.Errorf("the Rego rules ran out of time; the limit is %v", timeLimit)

// Program is a set of modules, compiled together. It is safe for concurrent use.
type Program struct {
	rules    []Rule
	sources  map[string]string // by id
	compiler *ast.Compiler
	query    ast.Body
	store    storage.Store
	reading  storage.Transaction
	patterns cache.InterQueryValueCache
	// late counts the evaluations in a row that ran out of time, and lastLate is when the latest of them did.
	late     atomic.Int32
	lastLate atomic.Pointer[time.Time]
}

// Compile makes a program whose data.agentjail.config is config.
func Compile(files []File, config map[string]any) (*Program, error) {
	modules, err := parseAll(files)
	if err != nil {
		return nil, err
	}
	return compile(modules, config)
}

func compile(parsed []*ast.Module, config map[string]any) (*Program, error) {
	p := &Program{sources: map[string]string{}}
	modules := map[string]*ast.Module{}
	for _, module := range parsed {
		rules, err := rulesOf(module)
		if err != nil {
			return nil, err
		}
		modules[fileOf(module)] = module
		p.rules = append(p.rules, rules...)
	}
	for _, rule := range slices.Backward(p.rules) {
		p.sources[rule.ID] = rule.Source
	}
	capabilities := ast.CapabilitiesForThisVersion()
	capabilities.Builtins = slices.DeleteFunc(capabilities.Builtins, varies)
	capabilities.AllowNet = []string{}
	p.compiler = ast.NewCompiler().WithCapabilities(capabilities)
	p.compiler.Compile(modules)
	if p.compiler.Failed() {
		return nil, located(fileOf(parsed[0]), p.compiler.Errors)
	}
	if err := refuseIdle(p.compiler, parsed); err != nil {
		return nil, err
	}
	return p, p.prepare(config)
}

func (p *Program) prepare(config map[string]any) (err error) {
	p.query, err = p.compiler.QueryCompiler().Compile(ast.MustParseBody("found = " + rulePackage + "." + candidateSet))
	if err != nil {
		return err
	}
	p.patterns = cache.NewInterQueryValueCache(context.Background(), &cache.Config{
		InterQueryBuiltinValueCache: cache.InterQueryBuiltinValueCacheConfig{MaxNumEntries: new(maxPatterns)},
	})
	p.store = inmem.NewFromObjectWithOpts(map[string]any{"agentjail": map[string]any{"config": config}}, inmem.OptReturnASTValuesOnRead(true))
	p.reading, err = p.store.NewTransaction(context.Background()) // nothing ever writes, so all queries share one transaction
	return err
}

// Rules gives the candidates that the modules spell out, in their order.
func (p *Program) Rules() []Rule { return p.rules }

func (p *Program) newQuery(input ast.Value) *topdown.Query {
	// Without strictness a built-in's error only makes its rule undefined, and a deny would become an allow.
	return topdown.NewQuery(p.query).WithCompiler(p.compiler).WithStore(p.store).WithTransaction(p.reading).
		WithInput(ast.NewTerm(input)).WithStrictBuiltinErrors(true).WithMetrics(metrics.NoOp()).WithInterQueryBuiltinValueCache(p.patterns)
}

// evaluate runs a query within the time limit, and returns its candidates.
func (p *Program) evaluate(query *topdown.Query) (candidates []policy.Decision, err error) {
	if p.late.Load() >= overruns && time.Since(*p.lastLate.Load()) < restTime {
		return nil, errTimedOut
	}
	cancel := topdown.NewCancel()
	defer time.AfterFunc(timeLimit, cancel.Cancel).Stop()
	err = query.WithCancel(cancel).Iter(context.Background(), func(result topdown.QueryResult) error {
		return result["found"].Value.(ast.Set).Iter(func(member *ast.Term) error {
			d, err := p.decisionOf(member)
			candidates = append(candidates, d)
			return err
		})
	})
	if cancel.Cancelled() {
		p.lastLate.Store(new(time.Now()))
		p.late.Add(1)
		return nil, errTimedOut
	}
	p.late.Store(0)
	return candidates, err
}
