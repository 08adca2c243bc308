package wasm

import (
	"errors"
	"fmt"
	"sync"
	"time"
)

var errClosed = errors.New("the module is closed")

// pool lends instances to one call at a time.
type pool struct {
	code  *code
	slots chan struct{} // holds one value for each call under way

	mu     sync.Mutex // guards the fields below
	idle   []*instance
	lent   int
	closed bool
}

func newPool(c *code, first *instance) *pool {
	return &pool{code: c, slots: make(chan struct{}, maxInstances), idle: []*instance{first}}
}

// take returns an idle instance or starts a new one. The caller must release it.
func (p *pool) take() (i *instance, err error) {
	select {
	case p.slots <- struct{}{}:
	case <-time.After(waitLimit):
		return nil, fmt.Errorf("the module was busy with other calls for %v", waitLimit)
	}
	p.mu.Lock()
	if p.closed {
		p.mu.Unlock()
		<-p.slots
		return nil, errClosed
	}
	p.lent++
	if last := len(p.idle) - 1; last >= 0 {
		i = p.idle[last]
		p.idle[last] = nil
		p.idle = p.idle[:last]
	}
	p.mu.Unlock()
	if i == nil {
		i, err = p.code.start()
		if err != nil {
			const reusable = false
			p.release(nil, reusable)
		}
	}
	return i, err
}

// release ends a call. It keeps the instance if it is reusable, and otherwise closes it. i is nil if it failed to start.
func (p *pool) release(i *instance, reusable bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if reusable {
		p.idle = append(p.idle, i)
	} else if i != nil {
		i.close()
	}
	p.lent--
	<-p.slots
	p.freeIfDone()
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed {
		p.closed = true
		p.freeIfDone()
	}
}

// freeIfDone frees the module once the pool is closed and no instance is in use. The caller must hold p.mu.
func (p *pool) freeIfDone() {
	if p.closed && p.lent == 0 {
		p.idle = nil
		p.code.close()
	}
}
