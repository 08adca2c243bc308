package audit

import (
	"slices"
	"sync"
)

// maxQueued is how many records can wait for a feed's reader. Older ones are dropped from the feed, but are still in the
// log.
const maxQueued = 1000

// Feed delivers a log's records as they are appended, and never blocks the writer.
type Feed struct {
	// Ready receives a value when Take may have records.
	Ready chan struct{}

	mu      sync.Mutex // guards records and missed; taken after Log.mu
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
	f.records = append(f.records, *r)
	if len(f.records) > maxQueued {
		f.records = f.records[1:]
		f.missed++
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
	records = f.records
	missed = f.missed
	f.records = nil
	f.missed = 0
	return records, missed
}
