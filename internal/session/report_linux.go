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
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/history/review"
	"github.com/sandboxfs/sandboxfs/internal/history/timeline"
)

// report is what a run came to. Its JSON is a contract.
type report struct {
	V       int        `json:"v"`
	Session string     `json:"session"`
	Root    quote.Text `json:"root"`
	Started time.Time  `json:"started"`
	Ended   time.Time  `json:"ended"`
	// Status is the command's, whatever run goes on to exit with.
	Status   int  `json:"status"`
	TimedOut bool `json:"timed_out"`
	summary.Summary
}

// reportOutputs gives the report's path if the sandbox could otherwise reach it.
func reportOutputs(options RunOptions) ([]string, error) {
	path, err := filepath.Abs(options.Report)
	if options.Report == "" || err != nil {
		return nil, err
	}
	for dir := filepath.Dir(path); dir != "/"; dir = filepath.Dir(dir) {
		if contains(absolute(options.Root), absolute(dir)) {
			return []string{path}, nil
		}
	}
	return nil, nil
}

// checkReport refuses a file whose emptying would lose something of the session's own.
func (s *session) checkReport(path string) error {
	if path == audit.StandardOutput {
		return errors.New("under run, standard output is the command's, which could forge a report there; give --report a file")
	}
	report, err := os.Stat(path)
	if err != nil || !report.Mode().IsRegular() {
		return nil
	}
	for _, own := range append([]string{string(s.live.Log)}, s.Policy.Files...) {
		if info, err := os.Stat(own); err == nil && os.SameFile(info, report) {
			return fmt.Errorf("the report would overwrite %s, which is the session's log or policy; give --report another file", quote.Single(own))
		}
	}
	return nil
}

// openReport empties the file at the start, so that an earlier run's report is never taken for this one's.
func (s *session) openReport(path string) (*os.File, error) {
	if path == "" {
		return nil, nil
	} else if err := s.checkReport(path); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot write the report: %w; give --report a file in a folder that you can write", err)
	}
	return file, nil
}

// deliver sums the run up, writes the report if there is a file for it, and gives run's status.
func (r *report) deliver(options RunOptions, commits []timeline.Commit, file *os.File) (status int, err error) {
	r.Ended, status = time.Now().UTC(), r.Status
	if !options.Quiet {
		for _, line := range r.Lines(r.Session, r.changeLines(commits), options.History) {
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
	}
	if file == nil {
		return status, nil
	}
	encoder := json.NewEncoder(file)
	encoder.SetEscapeHTML(false)
	if err := errors.Join(encoder.Encode(r), file.Close()); err != nil {
		return 0, fmt.Errorf("the command ended with status %d, but its report cannot be written: %w", r.Status, err)
	}
	return status, nil
}

// changeLines names a few of the changed paths, and then a few of the folders that are folded.
func (r *report) changeLines(commits []timeline.Commit) (lines []string) {
	const shown = 3
	folds := review.NewFolds(string(r.Root))
	var names []string
	// Backwards, so that a removed folder is known by what was in it.
	for _, path := range slices.Backward(r.Changed) {
		if !folds.AddPresent(string(path), "") {
			names = append(names, string(path))
		}
	}
	slices.Reverse(names)
	if count := quote.Count(len(names), "path"); r.Capped {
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
