package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/history/review"
	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/sessions"
)

// foldPause is how long a live view gathers folded records before it prints their lines.
const foldPause = time.Second

// recordFilter chooses the records that log and watch show one by one.
type recordFilter struct {
	session sessionstore.Session
	paths   []string
	// folds is nil if nothing is to be folded.
	folds *review.Folds
	// shownCommits is how many of the session's commits earlier summary lines have named.
	shownCommits int
	refreshed    time.Time
	// hasMatch says that some record has been about one of the paths.
	hasMatch bool
}

func newRecordFilter(s sessionstore.Session, given []string) (*recordFilter, error) {
	paths, err := review.PathsIn(s, given)
	return &recordFilter{session: s, paths: paths, folds: review.NewFolds(string(s.Root))}, err
}

// shows reports whether a record gets a line of its own. If not, it is outside f.paths, or has been counted in its directory's summary line.
func (f *recordFilter) shows(r *audit.Record) bool {
	concernsPath := func(path string) bool { return query.Concerns(r, path) }
	// A request is always shown, as an operation may be waiting for it.
	if len(f.paths) > 0 && r.Request == "" && !slices.ContainsFunc(f.paths, concernsPath) {
		return false
	}
	f.hasMatch = true
	if f.folds == nil || !r.IsRoutine() {
		return true
	}
	name := string(r.Path)
	movedFrom := ""
	if r.To != "" {
		name = string(r.To)
		movedFrom = string(r.Path)
	}
	if f.folds.Unfolds(f.paths, name) {
		return true
	}
	if r.Folded && slices.ContainsFunc(f.paths, func(path string) bool { return hostpath.Within(path, name) }) {
		return true
	}
	if r.Folded {
		f.folds.AddCount(name, max(r.Count, 1))
		return false
	}
	change := review.Change{Path: name, MovedFrom: movedFrom, IsDir: r.Op == audit.OpMkdir || r.Op == audit.OpRmdir}
	if change.IsDir {
		return !f.folds.Add(change)
	}
	return !f.folds.AddOfUnknownType(change)
}

// checkPaths catches a misspelt path or subcommand, which would otherwise look like a path with no records.
func (f *recordFilter) checkPaths(cmd *cobra.Command) error {
	for _, path := range f.paths {
		if _, err := os.Lstat(filepath.Join(string(f.session.Root), path)); err != nil && !f.hasMatch {
			return usageError(cmd, fmt.Errorf("%s does not exist, and session %s has no record of it", quote.Single(path), f.session.ID))
		}
	}
	return nil
}

// refresh picks up changes to the ignore files for a live view, at most once in each foldPause.
func (f *recordFilter) refresh() {
	if f.folds != nil && time.Since(f.refreshed) > foldPause {
		f.folds.Refresh()
		f.refreshed = time.Now()
	}
}

// foldLines gives a line for each folder with folded records.
func (f *recordFilter) foldLines() []string {
	if f.folds == nil || f.folds.IsEmpty() {
		return nil
	}
	return f.folds.Lines("record", sessions.Timeline(f.session).Commits)
}

// takeFoldLines is foldLines for the records since its last call.
func (f *recordFilter) takeFoldLines() []string {
	if f.folds == nil || f.folds.IsEmpty() {
		return nil
	}
	commits := sessions.Timeline(f.session).Commits
	lines := f.folds.Lines("record", commits[min(f.shownCommits, len(commits)):])
	f.shownCommits = len(commits)
	f.folds.Clear()
	return lines
}

// recordPrinter prints records as they come, and the folded ones' lines at the end. It is safe for concurrent use.
type recordPrinter struct {
	mu     sync.Mutex // guards all the fields below
	out    *output
	filter *recordFilter
	asJSON bool
	// timer is set while folded records wait for their lines.
	timer *time.Timer
}

func (p *recordPrinter) print(r *audit.Record) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.filter.shows(r) {
		return
	}
	if p.asJSON {
		p.out.json(r)
	} else {
		p.out.record(r)
	}
}

// use changes to another session's filter, after the lines of the records that the last one has folded.
func (p *recordPrinter) use(filter *recordFilter) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if filter != p.filter {
		p.printFoldLines()
		p.filter = filter
	}
}

// idle is called when a live view has caught up. The folded records' lines follow after foldPause.
func (p *recordPrinter) idle() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.filter.refresh()
	if p.timer == nil && p.filter.folds != nil && !p.filter.folds.IsEmpty() {
		p.timer = time.AfterFunc(foldPause, func() { _ = p.finish() }) // the next flush reports any error
	}
	return p.out.flush()
}

// finish prints the lines of the records that have been folded so far.
func (p *recordPrinter) finish() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timer = nil
	p.printFoldLines()
	return p.out.flush()
}

// printFoldLines needs mu.
func (p *recordPrinter) printFoldLines() {
	for _, line := range p.filter.takeFoldLines() {
		p.out.line("%s", p.out.foldText(line))
	}
}

func (o *output) foldText(line string) string { return o.paint(faint, "folded  "+line) }
