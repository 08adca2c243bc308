package history

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// maxFileNumber is more files than a journal has room to mention. A greater number is a sign of damage.
const maxFileNumber = maxJournalSize / 32

// replay reads a journal, from its start or from a checkpoint.
type replay struct {
	Part
	since int
	// sawChange is set once a file from before the session has lost its name. If stopsAtChange is set, reading ends there.
	stopsAtChange, sawChange bool

	entries  map[string]*pathEntry
	warnings []string
	// unfinished are the paths with no entry that an undo has not finished with. They are other hard links of its files.
	unfinished map[string]bool
	// movedStamps are the stamps of the regular files that an undo has set out to move or link to another path.
	movedStamps []contentStamp
	// files is indexed by file number. Two numbers share a record once they prove to be the same file.
	files []*fileRecord
	// byInode indexes the files that are not the session's work. It is nil until a path is described twice, or a checkpoint is read.
	byInode map[inodeID]*fileRecord
	// interim are the versions that someone else wrote between two of the session's changes.
	interim []interimVersion
}

type interimVersion struct {
	path string
	*fileRecord
}

func newReplay(p Part, since int) *replay {
	return &replay{Part: p, since: since, entries: map[string]*pathEntry{}, unfinished: map[string]bool{}}
}

func (r *replay) run() error {
	damaged := 0
	isInView := r.since == 0
	err := r.readJournal(func(line []byte) bool {
		if !isInView && parseCheckpointLine(line) < r.since {
			return true
		}
		isInView = true
		var entry journalEntry
		if json.Unmarshal(line, &entry) != nil || !r.apply(&entry) {
			damaged++
		}
		return !r.stopsAtChange || !r.sawChange
	})
	if damaged > 0 {
		r.warnings = append(r.warnings, fmt.Sprintf("damaged lines were left out of the history's journal: %d", damaged))
	}
	if _, err := os.Lstat(r.dir.path(incompleteName)); !errors.Is(err, os.ErrNotExist) {
		r.warnings = append(r.warnings, "history could not be written to the session's end, so later changes are missing; 'sandboxfs log' has them")
	}
	return err
}

// hasChanges reports whether the entries read so far show a net change.
func (r *replay) hasChanges() bool {
	if r.sawChange {
		return true
	}
	for _, e := range r.entries {
		if e.wasChangedBySession() {
			return true
		}
	}
	return false
}

// lastCheckpointWithChanges returns the number of the last checkpoint that is followed by a change, or 0. It replays each interval
// between two checkpoints separately, in one pass.
func (r *replay) lastCheckpointWithChanges() (last int) {
	current := 0
	endInterval := func(next int) {
		if r.hasChanges() {
			last = current
		}
		current = next
		r.sawChange = false
		r.entries = map[string]*pathEntry{}
		r.byInode = map[inodeID]*fileRecord{}
	}
	_ = r.readJournal(func(line []byte) bool { // reading the changes will report it
		var entry journalEntry
		if number := parseCheckpointLine(line); number > 0 {
			endInterval(number)
		} else if current > 0 && !r.sawChange && json.Unmarshal(line, &entry) == nil {
			r.apply(&entry)
		}
		return true
	})
	endInterval(0)
	return last
}

func (r *replay) fileByNumber(number int) *fileRecord {
	if number == 0 {
		return nil
	}
	if missing := number + 1 - len(r.files); missing > 0 {
		r.files = append(r.files, make([]*fileRecord, missing)...)
	}
	if r.files[number] == nil {
		r.files[number] = &fileRecord{number: number}
	}
	return r.files[number]
}

// apply applies one journal entry, and reports whether the entry is valid.
func (r *replay) apply(entry *journalEntry) bool {
	name := string(entry.Path)
	switch {
	case entry.Kind == kindCheckpoint:
		r.buildInodeIndex()
		return true
	case entry.File < 0 || entry.File > maxFileNumber:
		return false
	case name == "":
		return entry.File != 0 && r.fileByNumber(entry.File).apply(entry)
	case !filepath.IsLocal(name) || path.Clean(name) != name:
		return false
	case entry.Kind == kindPathFound || entry.Kind == kindPathFoundV1:
		return r.applyFound(name, r.fileByNumber(entry.File))
	}
	if entry.Kind == kindUndoing && entry.Stamp != nil {
		r.movedStamps = append(r.movedStamps, contentStampOf(*entry.Stamp))
	}
	e := r.entries[name]
	if e == nil {
		if entry.Kind == kindUndoing {
			r.unfinished[name] = true
		} else {
			delete(r.unfinished, name)
		}
		// An undo that went further back than this replay starts mentions paths that have no entry here.
		return r.since > 0 || entry.Kind == kindUndoing || entry.Kind == kindUndone
	}
	switch entry.Kind {
	case kindPathChanging:
		e.nameChangePending = true
	case kindPathResult:
		r.applyNameResult(e, r.fileByNumber(entry.File))
	case kindUndoing:
		e.undoPending = true
	case kindUndone:
		e.applyUndone(entry.Stamp)
		e.undoFile = r.fileByNumber(entry.File)
		e.undoIndexDigest = entry.Digest
	default:
		return false
	}
	return true
}

// apply applies a journal entry about a file, and reports whether the entry is valid.
func (f *fileRecord) apply(entry *journalEntry) bool {
	switch {
	case entry.Kind == kindFileState && entry.State != nil && f.initial == nil:
		f.initial = entry.State
		f.lastStamp = entry.State.normalized()
	case entry.Kind == kindFileState && entry.State != nil:
		// Version 1 describes a file twice if someone else replaced its content before the backup.
		f.initial.Size = entry.State.Size
		f.initial.Mtime = entry.State.Mtime
		f.initial.Ctime = entry.State.Ctime
		f.initial.inodeID = entry.State.inodeID
	case entry.Kind == kindIndexDigest:
		f.indexDigest = entry.Digest
	case entry.Kind == kindWriting:
		f.writePending = true
		f.wasWritten = true
	case entry.Kind == kindWriteResult && entry.Stamp != nil:
		f.lastStamp = *entry.Stamp
		f.writePending = false
	case entry.Kind == kindBackupLost:
		// A backup under this number or a later one would not hold the file's earlier content.
		f.lostReason = string(entry.Reason)
		f.aliases = slices.DeleteFunc(f.aliases, func(number int) bool { return number >= entry.File })
	default:
		return false
	}
	return true
}

func (r *replay) applyNameResult(e *pathEntry, to *fileRecord) {
	if to != e.after {
		e.nameChanged = true
		e.undoStamp = nil
		r.sawChange = r.sawChange || e.before != nil && !mayBeGitIndex(e.path)
	}
	e.after = to
	e.nameChangePending = false
	if to == nil && e.before == nil && !e.wasFoundAgain {
		delete(r.entries, e.path) // the session created and removed it
	}
}

// applyUndone records that an undo finished with the path. left is nil in a version 1 journal, and for a folder that someone else
// changed.
func (e *pathEntry) applyUndone(left *stamp) {
	e.undoPending = false
	e.undoStamp = left
	if left != nil && left.Mode != 0 && e.after != nil {
		e.after.undoStamp = left
	}
	if left == nil || *left != e.before.initialStamp() {
		return
	}
	// The undo went all the way back, past what others had written.
	e.wasRemovedByOthers = false
	if !e.foundLater.isFolder() {
		e.foundLater = nil
	}
	if e.before != nil {
		e.before.replacedBy = nil
	}
}

// applyFound records that the session found a file, or nothing, at a path. It reports whether the journal entry is valid.
func (r *replay) applyFound(name string, found *fileRecord) bool {
	if found != nil && found.initial == nil {
		return false
	}
	if e := r.entries[name]; e != nil {
		r.applyFoundAgain(e, found)
		return true
	}
	if known := r.findKnownFile(found); known != nil && known != found && known.matchesLastStamp(found.lastStamp) {
		found = r.merge(found, known) // another name of a file from before a checkpoint
	}
	r.markRestoreTarget(found)
	r.entries[name] = &pathEntry{path: name, before: found, after: found}
	return true
}

func (r *replay) markRestoreTarget(f *fileRecord) {
	if f == nil {
		return
	}
	f.wasFound = true
	f.isRestoreTarget = true
	if r.byInode != nil {
		r.byInode[f.initial.inodeID] = f
	}
}

// buildInodeIndex fills byInode. It is called only when needed, because the index takes memory for each file.
func (r *replay) buildInodeIndex() {
	if r.byInode != nil {
		return
	}
	r.byInode = map[inodeID]*fileRecord{}
	for _, f := range r.files {
		if f != nil && f.isRestoreTarget {
			r.byInode[f.initial.inodeID] = f
		}
	}
}
