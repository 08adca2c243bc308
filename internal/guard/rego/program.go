// Package rego evaluates rules that are written for agentjail, on OPA. It gives their candidates, and resolves nothing.
//
// A program's answer depends on its input alone: it has no network, no clock and no randomness. Its time
// and its memory are bounded, but a single built-in may overrun before that is noticed.
package rego

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/metrics"
	"github.com/open-policy-agent/opa/v1/storage"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
	"github.com/open-policy-agent/opa/v1/topdown"

	"github.com/sandboxfs/sandboxfs/policy"
)

// After maxOverruns evaluations in a row have run out of time or memory, none is tried for restTime.
// A listing would otherwise reach the limit for each of its entries.
const (
	maxOverruns = 3
	restTime    = 10 * time.Second
)

// Program is a set of modules, compiled together. It is safe for concurrent use.
type Program struct {
	rules    []Rule
	sources  map[string]string // by id
	compiler *ast.Compiler
	query    ast.Body
	store    storage.Store
	reading  storage.Transaction
	patterns *patternCache
	warnings []string
	// readsBinaries says that a module names the field command_binaries.
	readsBinaries bool
	// overruns counts the evaluations in a row that passed a limit.
	overruns    atomic.Int32
	lastOverrun atomic.Pointer[overrun]
}

type overrun struct {
	at  time.Time
	err error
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
	p := &Program{sources: map[string]string{}, patterns: newPatternCache()}
	modules := map[string]*ast.Module{}
	for _, module := range parsed {
		modules[fileOf(module)] = module
		if decisionRule(module) != nil {
			continue // the ids in a resolver are not those of candidates
		}
		rules, err := rulesOf(module)
		if err != nil {
			return nil, err
		}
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
	for _, module := range parsed {
		if err := p.checkModule(p.compiler.Modules[fileOf(module)]); err != nil {
			return nil, err
		}
	}
	return p, p.prepare(config)
}

// checkModule looks in a compiled module for mistakes that OPA accepts. It returns the fatal ones, and warns of the others.
func (p *Program) checkModule(module *ast.Module) error {
	if decision := decisionRule(module); decision != nil {
		return p.checkResolver(module, decision)
	}
	for _, rule := range module.Rules {
		p.checkPatterns(rule)
		p.checkFields(rule)
	}
	return refuseIdle(p.compiler, module)
}

func (p *Program) warn(at *ast.Location, format string, args ...any) {
	warning := sourceOf(at) + ": " + fmt.Sprintf(format, args...)
	if !slices.Contains(p.warnings, warning) {
		p.warnings = append(p.warnings, warning)
	}
}

// Warnings describe the parts of the modules that load, but cannot work as they are written.
func (p *Program) Warnings() []string { return p.warnings }

func (p *Program) prepare(config map[string]any) (err error) {
	p.query, err = p.compiler.QueryCompiler().Compile(ast.MustParseBody("found = " + rulePackage + "." + candidateSet))
	if err != nil {
		return err
	}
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

// evaluate runs a query within the limits of time and memory, and returns its candidates.
func (p *Program) evaluate(query *topdown.Query) (candidates []policy.Decision, err error) {
	if p.overruns.Load() >= maxOverruns {
		last := p.lastOverrun.Load()
		if time.Since(last.at) < restTime {
			return nil, last.err
		}
	}
	limits := newLimiter()
	err = query.WithCancel(limits).Iter(context.Background(), func(result topdown.QueryResult) error {
		return result["found"].Value.(ast.Set).Iter(func(member *ast.Term) error {
			d, err := p.decisionOf(member)
			candidates = append(candidates, d)
			return err
		})
	})
	if limits.err == errOutOfMemory {
		debug.FreeOSMemory() // the next evaluation would otherwise grow on top of this one's garbage
	}
	if limits.err != nil {
		p.lastOverrun.Store(&overrun{at: time.Now(), err: limits.err})
		p.overruns.Add(1)
		return nil, limits.err
	}
	p.overruns.Store(0)
	return candidates, err
}
