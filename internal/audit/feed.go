package audit

import (
	"slices"
	"sync"
)

// maxFed is how many records wait for a feed's reader. The log has them all.
const maxFed = 1000

// Feed passes on a log's records as they come, and never holds its writer up.
type Feed struct {
	// Ready tells that Take may have something.
	Ready chan struct{}

	mu      sync.Mutex
	records []Record
	missed  int
}

// Subscribe starts a feed, which lasts until stop is called.
func (l *Log) Subscribe() (f *Feed, stop func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f = &Feed{Ready: make(chan struct{}, 1)}
	l.feeds = append(l.feeds, f)
	return f, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.feeds = slices.DeleteFunc(l.feeds, func(other *Feed) bool { return other == f })
	}
}

func (f *Feed) add(r *Record) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.records = append(f.records, *r); len(f.records) > maxFed {
		f.records, f.missed = f.records[1:], f.missed+1
	}
	select {
	case f.Ready <- struct{}{}:
	default:
	}
}

// Take gives the latest records since it was last called, and how many before them it has dropped.
func (f *Feed) Take() (records []Record, missed int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	records, missed, f.records, f.missed = f.records, f.missed, nil, 0
	return records, missed
}
