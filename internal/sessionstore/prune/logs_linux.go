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

// pruneLogs removes the sessions that have expired, and then the oldest logs until the rest fit in MaxLogSize.
func (p *pruner) pruneLogs() {
	all, err := sessionstore.List(p.stateDir)
	p.err = errors.Join(p.err, err)
	holdsPlacedLog := map[string]bool{}
	for _, s := range all {
		if !s.HasOwnLog(p.stateDir) {
			markFolderOfPlacedLog(holdsPlacedLog, hostpath.RealPath(sessionstore.SessionsFolder(p.stateDir)), s)
		}
	}
	var total int64
	var logs []Item
	for _, s := range all {
		folder := sessionstore.Folder(p.stateDir, s.ID)
		isRunning := s.Ended == nil && sessionstore.Running(p.stateDir, s.ID)
		if isRunning || holdsPlacedLog[s.ID] {
			continue
		}
		// undo needs the session's description for as long as there is a history.
		if time.Since(lastUse(s, folder)) >= p.Keep && !p.hasHistory[s.ID] {
			item := Item{Kind: kindOf(s, p.stateDir), Name: s.ID, Size: p.measure(folder), Reason: reasonExpired}
			p.discard(item, sessionstore.SessionsFolder(p.stateDir), folder)
			continue
		}
		if info, err := os.Lstat(string(s.Log)); err == nil && s.HasOwnLog(p.stateDir) {
			total += info.Size()
			logs = append(logs, Item{Kind: "log", Name: s.ID, Size: info.Size(), Reason: "logs are over " + strictyaml.SizeText(p.MaxLogSize)})
		}
	}
	// Keep the newest log whatever its size, as the user is probably about to read it.
	for ; total > p.MaxLogSize && len(logs) > 1; logs = logs[1:] {
		total -= logs[0].Size
		if !p.DryRun {
			p.err = errors.Join(p.err, os.Remove(sessionstore.OwnLog(p.stateDir, logs[0].Name)))
		}
		p.report(logs[0])
	}
}

// markFolderOfPlacedLog handles a log that --log has put in some session's folder. It marks that folder as one to keep,
// and also the folder of s, which wrote the log and holds the only record of where it is.
func markFolderOfPlacedLog(marked map[string]bool, sessionsFolder string, s sessionstore.Session) {
	rest, isInside := strings.CutPrefix(hostpath.RealPath(string(s.Log)), sessionsFolder+"/")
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

// lastUse returns when a session ended. A killed session recorded no end, so it uses the mtimes of its folder and its log.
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
