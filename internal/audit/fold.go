package audit

import "time"

const (
	foldWindow = time.Second
	// maxFolded bounds the refusals remembered, by their size in the log, since a path may be long.
	maxFolded = 2 << 20
)

// folds remembers recent refusals, so that a loop retrying one adds a record a second.
type folds struct {
	recent  map[Record]*fold
	size    int
	pending []*fold     // those with repeats that are not in the file yet
	timer   *time.Timer // nil unless something is pending
}

type fold struct {
	repeats Record // with the count so far, and the time and pid of the latest
	written time.Time
}

// identity is what repeats have in common: all but when they happened, and to which pid.
func identity(r Record) Record {
	r.Seq, r.Time, r.PID, r.Count, r.Enforced = 0, time.Time{}, 0, 0, nil
	return r
}

func (l *Log) appendRefusal(r *Record, now time.Time) error {
	f := l.folds.recent[identity(*r)]
	if f != nil && (f.repeats.Count > 0 || now.Sub(f.written) < foldWindow) {
		l.countRepeat(f, r)
		return nil
	}
	if err := l.write(r); err != nil {
		return err
	}
	l.pacer.charge(now, len(l.line)-prevSize)
	l.remember(r, now, len(l.line))
	return nil
}

func (l *Log) countRepeat(f *fold, r *Record) {
	if f.repeats.Count == 0 {
		l.folds.pending = append(l.folds.pending, f)
	}
	f.repeats.Count += max(r.Count, 1)
	f.repeats.Time, f.repeats.PID = r.Time, r.PID
	r.Seq = f.repeats.Seq
	if l.folds.timer == nil {
		l.folds.timer = time.AfterFunc(foldWindow, l.endWindow)
	}
}

// remember makes room by forgetting everything, which costs at most one more record for each refusal.
func (l *Log) remember(r *Record, now time.Time, size int) {
	if l.folds.recent == nil || l.folds.size+size > maxFolded {
		if l.writeRepeats() != nil {
			return
		}
		l.folds.recent, l.folds.size = map[Record]*fold{}, 0
	}
	key := identity(*r)
	f := &fold{repeats: key, written: now}
	f.repeats.Seq = r.Seq
	l.folds.recent[key] = f
	l.folds.size += size
}

// endWindow keeps trying while the disk is full, so that no count is dropped.
func (l *Log) endWindow() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.writeRepeats() != nil {
		l.folds.timer.Reset(foldWindow)
		return
	}
	l.folds.timer = nil
}

func (l *Log) writeRepeats() error {
	now := time.Now()
	for len(l.folds.pending) > 0 {
		f := l.folds.pending[0]
		record := f.repeats
		if err := l.write(&record); err != nil {
			return err
		}
		l.pacer.charge(now, len(l.line)-prevSize)
		f.repeats.Seq, f.repeats.Count, f.written = record.Seq, 0, now
		l.folds.pending = l.folds.pending[1:]
	}
	l.folds.pending = nil
	return nil
}
