package audit

import (
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/clock"
)

const (
	// dedupWindow is how long repeats of a record are counted before the count is written.
	dedupWindow = time.Second
	// maxDedupBytes bounds the records that are remembered. It counts their size in the log, since a path may be long.
	maxDedupBytes = 2 << 20
)

// dedupState remembers recent refusals and folded changes, so that a loop that repeats one adds only one record a second. Log.mu guards it.
type dedupState struct {
	recent  map[Record]*recentRecord
	size    int
	pending []*recentRecord // those with repeats that are not in the file yet
	timer   clock.Timer     // nil unless something is pending
	// hasFailed says that the latest attempt to write the counts failed.
	hasFailed bool
}

// recentRecord is a record that is in the file, and its repeats since it was written.
type recentRecord struct {
	repeats Record // with the count so far, and the time and pid of the latest
	written time.Time
}

// dedupKey returns r without the fields that may differ between repeats, such as the time and the pid.
func dedupKey(r Record) Record {
	r.Seq = 0
	r.Time = time.Time{}
	r.PID = 0
	r.Count = 0
	r.Enforced = nil
	return r
}

// appendOrCount writes a record, or only counts it if it repeats a recent one. The caller holds l.mu.
func (l *Log) appendOrCount(r *Record, now time.Time) error {
	f := l.dedup.recent[dedupKey(*r)]
	if f != nil && (f.repeats.Count > 0 || now.Sub(f.written) < dedupWindow) {
		l.countRepeat(f, r)
		return nil
	}
	if err := l.write(r); err != nil {
		return err
	}
	l.rateLimiter.charge(now, len(l.line)-prevSize)
	l.remember(r, now, len(l.line))
	return nil
}

func (l *Log) countRepeat(f *recentRecord, r *Record) {
	if f.repeats.Count == 0 {
		l.dedup.pending = append(l.dedup.pending, f)
	}
	f.repeats.Count += max(r.Count, 1)
	f.repeats.Time = r.Time
	f.repeats.PID = r.PID
	r.Seq = f.repeats.Seq
	if l.dedup.timer == nil {
		l.dedup.timer = l.options.Clock.AfterFunc(dedupWindow, l.endWindow)
	}
}

// remember starts counting the repeats of r. When the table is full it is cleared, which costs at most one more record
// of each kind. The caller holds l.mu.
func (l *Log) remember(r *Record, now time.Time, size int) {
	if l.dedup.recent == nil || l.dedup.size+size > maxDedupBytes {
		if l.writeRepeats() != nil {
			return
		}
		l.dedup.recent = map[Record]*recentRecord{}
		l.dedup.size = 0
	}
	key := dedupKey(*r)
	f := &recentRecord{repeats: key, written: now}
	f.repeats.Seq = r.Seq
	l.dedup.recent[key] = f
	l.dedup.size += size
}

// endWindow is the timer's callback, and writes the counted repeats. It retries while the disk is full, so that no count
// is dropped.
func (l *Log) endWindow() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.dedup.hasFailed = l.writeRepeats() != nil
	if l.dedup.hasFailed {
		l.dedup.timer = l.options.Clock.AfterFunc(dedupWindow, l.endWindow)
		return
	}
	l.dedup.timer = nil
}

// writeRepeats writes one record, with a count, for each record that has pending repeats. The caller holds l.mu.
func (l *Log) writeRepeats() error {
	now := l.options.Clock.Now()
	for len(l.dedup.pending) > 0 {
		f := l.dedup.pending[0]
		record := f.repeats
		if err := l.write(&record); err != nil {
			return err
		}
		l.rateLimiter.charge(now, len(l.line)-prevSize)
		f.repeats.Seq = record.Seq
		f.repeats.Count = 0
		f.written = now
		l.dedup.pending = l.dedup.pending[1:]
	}
	l.dedup.pending = nil
	return nil
}
