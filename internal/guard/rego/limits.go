package rego

import (
	"fmt"
	"math"
	"runtime/metrics"
	"time"
)

const (
	timeLimit = time.Second
	// memoryLimit is how far the heap may grow during one evaluation.
	memoryLimit = 256 << 20
	// sampleInterval is the time between two readings of the heap's size. Most evaluations end before the first.
	sampleInterval = time.Millisecond
)

var (
	errTimedOut    = fmt.Errorf("the Rego rules ran out of time; the limit is %v", timeLimit)
	errOutOfMemory = fmt.Errorf("the Rego rules ran out of memory; the limit is %d MiB", memoryLimit>>20)
)

// limiter stops one evaluation that takes too much time or memory. It is a topdown.Cancel, which OPA polls before
// each expression and inside its slower built-ins. It is not safe for concurrent use.
//
// Go does not count memory by goroutine, so the limiter watches the heap of the whole process.
type limiter struct {
	start time.Time
	// nextSample is measured from start.
	nextSample   time.Duration
	smallestHeap uint64
	// err names the limit that has been passed.
	err error
}

func newLimiter() *limiter {
	return &limiter{start: time.Now(), nextSample: sampleInterval, smallestHeap: math.MaxUint64}
}

// Cancel is part of topdown.Cancel. OPA never calls it.
func (l *limiter) Cancel() { l.err = errTimedOut }

// Cancelled reports whether the evaluation has passed a limit.
func (l *limiter) Cancelled() bool {
	if l.err != nil {
		return true
	}
	elapsed := time.Since(l.start)
	if elapsed < l.nextSample {
		return false
	}
	l.nextSample = elapsed + sampleInterval
	heap := heapSize()
	l.smallestHeap = min(l.smallestHeap, heap)
	if heap-l.smallestHeap > memoryLimit {
		l.err = errOutOfMemory
	} else if elapsed > timeLimit {
		l.err = errTimedOut
	}
	return l.err != nil
}

// heapSize returns the bytes in use on the heap, including garbage that has not been collected.
func heapSize() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
