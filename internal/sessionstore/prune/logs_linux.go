package prune

import (
	"errors"
	"os"
	"strings"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
)

// pruneLogs removes the sessions that have expired, and then the oldest logs that are over the size.
func (p *pruner) pruneLogs() {
	all, err := sessionstore.List(p.stateDir)
	p.err = errors.Join(p.err, err)
	holdsPlacedLog := map[string]bool{}
	for _, s := range all {
		if !s.HasOwnLog(p.stateDir) {
			markFolderOfPlacedLog(holdsPlacedLog, resolve(sessionstore.SessionsFolder(p.stateDir)), s)
		}
	}
	var total int64
	var logs []Item
	for _, s := range all {
		folder := sessionstore.Folder(p.stateDir, s.ID)
		if s.Ended == nil && sessionstore.Running(p.stateDir, s.ID) || holdsPlacedLog[s.ID] {
			continue
		}
		// undo needs the session's description for as long as there is a history.
		if time.Since(lastUse(s, folder)) >= p.Keep && !p.hasHistory[s.ID] {
			p.discard(Item{kindOf(s, p.stateDir), s.ID, p.measure(folder), expired}, sessionstore.SessionsFolder(p.stateDir), folder)
			continue
		}
		if info, err := os.Lstat(string(s.Log)); err == nil && s.HasOwnLog(p.stateDir) {
			total += info.Size()
			logs = append(logs, Item{"log", s.ID, info.Size(), "logs are over " + strictyaml.SizeText(p.MaxLogSize)})
		}
	}
	// The newest stays, whatever its size, as it is the one that a person is about to read.
	for ; total > p.MaxLogSize && len(logs) > 1; logs = logs[1:] {
		total -= logs[0].Size
		if !p.DryRun {
			p.err = errors.Join(p.err, os.Remove(sessionstore.OwnLog(p.stateDir, logs[0].Name)))
		}
		p.report(logs[0])
	}
}

// markFolderOfPlacedLog is for a log that --log has put in some session's folder. That folder stays,
// and so does the folder of the session that wrote it, which is the only record of where the log is.
func markFolderOfPlacedLog(marked map[string]bool, sessionsFolder string, s sessionstore.Session) {
	rest, isInside := strings.CutPrefix(resolve(string(s.Log)), sessionsFolder+"/")
	if isInside {
		holder, _, _ := strings.Cut(rest, "/")
		marked[holder] = true
		marked[s.ID] = true
	}
}

// kindOf says what goes with a session's folder: its log, or only its description.
func kindOf(s sessionstore.Session, stateDir string) string {
	if s.HasOwnLog(stateDir) {
		return "log"
	}
	return "session"
}

func resolve(path string) string {
	_, end := hostpath.Resolve(path)
	return end
}

// lastUse takes a killed session's end from its files.
func lastUse(s sessionstore.Session, folder string) time.Time {
	if s.Ended != nil {
		return *s.Ended
	}
	last := s.Started
	for _, path := range []string{folder, string(s.Log)} {
		if info, err := os.Stat(path); err == nil && info.ModTime().After(last) {
			last = info.ModTime()
		}
	}
	return last
}
