package session

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/audit/summary"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/history/review"
	"github.com/sandboxfs/sandboxfs/internal/history/timeline"
	"github.com/sandboxfs/sandboxfs/internal/hold"
)

const (
	reportVersion = 1
	// statusTimedOut is the status that timeout(1) uses.
	statusTimedOut = 124
)

// report is the outcome of a run. Its JSON is a contract.
type report struct {
	V       int        `json:"v"`
	Session string     `json:"session"`
	Root    quote.Text `json:"root"`
	Started time.Time  `json:"started"`
	Ended   time.Time  `json:"ended"`
	// Status is the command's own. sandboxfs run may exit with another.
	Status   int  `json:"status"`
	TimedOut bool `json:"timed_out"`
	summary.Summary
	// Held are the session's changes that wait for a person, and heldEarlier counts those of other sessions.
	Held        []hold.Pending `json:"held"`
	heldEarlier int
	// heldInGit are the paths of all the held changes that git has recorded.
	heldInGit []string
}

func (r *report) setHeld(pending []hold.Pending) {
	r.Held = slices.DeleteFunc(append([]hold.Pending{}, pending...), func(p hold.Pending) bool { return p.Session != r.Session })
	r.heldEarlier = len(pending) - len(r.Held)
	for _, p := range pending {
		if p.InGit {
			r.heldInGit = append(r.heldInGit, string(p.Path))
		}
	}
}

// hasUnexplainedFailure reports whether the command has failed by itself, with no refusal in the summary that could be the cause.
func (r *report) hasUnexplainedFailure() bool {
	couldBeCause := func(refusal summary.Refusal) bool { return !refusal.Hidden && refusal.Count > refusal.AtStart }
	return r.Status != 0 && !isSignalStatus(r.Status) && !r.TimedOut && !slices.ContainsFunc(r.Refusals, couldBeCause)
}

// heldLines names a few of the held changes.
func (r *report) heldLines() (lines []string) {
	const shown = 5
	var names []string
	for _, p := range r.Held {
		names = append(names, string(p.Path))
	}
	if len(names) > 0 {
		lines = append(lines, quote.Count(len(names), "change")+" held: "+quote.List(names, shown))
	}
	if r.heldEarlier > 0 {
		lines = append(lines, quote.Count(r.heldEarlier, "change")+" of other sessions still held")
	}
	if lines != nil {
		lines = append(lines, "sandboxfs diff shows what is held; then run sandboxfs accept or sandboxfs discard")
	}
	if warning := hold.InGitWarning(r.heldInGit); warning != "" {
		lines = append(lines, warning)
	}
	return lines
}

// reportOutputs returns the report's absolute path if that lies in the root, where the sandbox must not see it.
func reportOutputs(options RunOptions) ([]string, error) {
	if options.Report == "" {
		return nil, nil
	}
	path, err := filepath.Abs(options.Report)
	if err != nil {
		return nil, err
	}
	for dir := filepath.Dir(path); dir != "/"; dir = filepath.Dir(dir) {
		if contains(hostpath.Canonical(options.Root), hostpath.Canonical(dir)) {
			return []string{path}, nil
		}
	}
	return nil, nil
}

// checkReport refuses standard output, and a file that is the session's log or policy.
func (s *session) checkReport(path string) error {
	if path == audit.StandardOutput {
		return errors.New("under run, standard output is the command's, which could forge a report there; give --report a file")
	}
	report, err := os.Stat(path)
	if err != nil || !report.Mode().IsRegular() {
		return nil
	}
	for _, own := range append([]string{string(s.live.Log)}, s.Files...) {
		if info, err := os.Stat(own); err == nil && os.SameFile(info, report) {
			return fmt.Errorf("the report would overwrite %s, which is the session's log or policy; give --report another file", quote.Single(own))
		}
	}
	return nil
}

// openReport truncates the file before the command starts, so that an earlier run's report is never taken for this one's.
// It returns nil if path is "".
func (s *session) openReport(path string) (*os.File, error) {
	if path == "" {
		return nil, nil
	}
	if err := s.checkReport(path); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot write the report: %w; give --report a file in a folder that you can write", err)
	}
	return file, nil
}

// finish prints the run's summary, writes the report to file unless that is nil, and returns the status for sandboxfs run.
func (r *report) finish(options RunOptions, commits []timeline.Commit, file *os.File) (status int, err error) {
	r.Ended = time.Now().UTC()
	status = r.Status
	if !options.Quiet {
		for _, line := range append(r.heldLines(), r.Lines(r.Session, r.changeLines(commits), options.History)...) {
			options.Warn(line)
		}
	}
	switch {
	case r.TimedOut:
		options.Warn(fmt.Sprintf("the command was ended after %v, by --timeout", options.Timeout))
		status = statusTimedOut
	case options.FailOnDeny && status == 0 && r.Denied():
		options.Warn("the command succeeded, but something was refused and --fail-on-deny is set")
		status = 1
	case options.FailOnDeny && status == 0 && len(r.Held) > 0:
		options.Warn("the command succeeded, but a change is held and --fail-on-deny is set")
		status = 1
	}
	if file == nil {
		return status, nil
	}
	if err := r.write(file); err != nil {
		return 0, fmt.Errorf("the command ended with status %d, but its report cannot be written: %w", r.Status, err)
	}
	return status, nil
}

// write writes the report as JSON, and closes file.
func (r *report) write(file *os.File) error {
	encoder := json.NewEncoder(file)
	encoder.SetEscapeHTML(false)
	return errors.Join(encoder.Encode(r), file.Close())
}

// changeLines names a few of the changed paths, and then a few of the git-ignored directories, whose changes are only counted.
func (r *report) changeLines(commits []timeline.Commit) (lines []string) {
	const shown = 3
	folds := review.NewFolds(string(r.Root))
	var names []string
	// Go backwards, so that the entries of a removed directory come first and show that it was a directory.
	for _, path := range slices.Backward(r.Changed) {
		_, err := os.Lstat(filepath.Join(string(r.Root), string(path)))
		if !folds.AddOfUnknownType(review.Change{Path: string(path), IsDeleted: errors.Is(err, os.ErrNotExist)}) {
			names = append(names, string(path))
		}
	}
	slices.Reverse(names)
	count := quote.Count(len(names), "path")
	if r.Capped {
		lines = append(lines, "over "+count+" changed: "+quote.List(names, shown))
	} else if len(names) > 0 {
		lines = append(lines, count+" changed: "+quote.List(names, shown))
	}
	folded := folds.Lines("changed path", commits)
	lines = append(lines, folded[:min(len(folded), shown)]...)
	if more := len(folded) - shown; more > 0 {
		lines = append(lines, "and ignored paths in "+quote.Count(more, "more folder"))
	}
	return lines
}
