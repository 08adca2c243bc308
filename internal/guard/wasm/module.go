// Package wasm runs a guard that is a WebAssembly module. docs/extending.md gives the interface.
//
// A module is bounded in time and memory, and sees no file, network, environment,
// clock or randomness. Its verdicts are trusted as far as the policy that names it.
package wasm

import (
	"runtime"
	"time"
)

const (
	timeLimit   = time.Second
	memoryLimit = 64 << 20
	// maxInstances bounds the calls under way, and so the memory of a module as a whole.
	maxInstances = 4
	// waitLimit is how long a call waits for a free instance.
	waitLimit = 5 * time.Second
)

// Module is a loaded guard. It is safe for concurrent use, and frees itself once unreachable.
type Module struct{ pool *pool }

// Load compiles a module and starts it once, so that whatever is wrong with it shows here.
//
// Unless cache is "", the machine code is kept in that folder for the next time. It is run
// unchecked from there, so the folder must be one that no sandbox can write.
func Load(binary []byte, cache string) (*Module, error) {
	code, err := compile(binary, cache)
	if err != nil {
		return nil, err
	}
	first, err := code.start()
	if err != nil {
		code.close()
		return nil, err
	}
	m := &Module{newPool(code, first)}
	runtime.AddCleanup(m, (*pool).close, m.pool)
	return m, nil
}

// Judge puts a request to the module. An error means that the guard failed, and
// says how; the instance is then thrown away, so the next call is not affected.
func (m *Module) Judge(r Request) (Answer, error) {
	defer runtime.KeepAlive(m)
	i, err := m.pool.take()
	if err != nil {
		return Answer{}, err
	}
	reusable := false
	defer func() { m.pool.release(i, reusable) }()
	answer, err := i.ask(r)
	// Discard an instance that has used half its memory. Memory never shrinks, so a slow leak would end in a denial.
	reusable = err == nil && len(i.memory.bytes) <= memoryLimit/2
	return answer, err
}

// Close frees the module, once the calls under way have ended. Later calls fail.
func (m *Module) Close() { m.pool.close() }
