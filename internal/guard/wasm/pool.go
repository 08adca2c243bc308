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
	turns chan struct{} // holds one value for each call under way

	mu     sync.Mutex // guards the rest
	idle   []*instance
	lent   int
	closed bool
}

func newPool(c *code, first *instance) *pool {
	return &pool{code: c, turns: make(chan struct{}, mostInstances), idle: []*instance{first}}
}

// take gives an instance, which must be given back.
func (p *pool) take() (i *instance, err error) {
	select {
	case p.turns <- struct{}{}:
	case <-time.After(waitLimit):
		return nil, fmt.Errorf("the module was busy with other calls for %v", waitLimit)
	}
	p.mu.Lock()
	if p.closed {
		p.mu.Unlock()
		<-p.turns
		return nil, errClosed
	}
	p.lent++
	if last := len(p.idle) - 1; last >= 0 {
		i, p.idle[last], p.idle = p.idle[last], nil, p.idle[:last]
	}
	p.mu.Unlock()
	if i == nil {
		if i, err = p.code.start(); err != nil {
			p.give(nil, false)
		}
	}
	return i, err
}

func (p *pool) give(i *instance, sound bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if sound {
		p.idle = append(p.idle, i)
	} else if i != nil {
		i.close()
	}
	p.lent--
	<-p.turns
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

func (p *pool) freeIfDone() {
	if p.closed && p.lent == 0 {
		p.idle = nil
		p.code.close()
	}
}
