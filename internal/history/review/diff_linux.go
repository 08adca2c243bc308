package review

import (
	"bytes"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/history/timeline"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
)

// Diff calls show with what a session has changed. It does not call show if the session has no history.
func Diff(r Request, show func(Changes) error) error {
	t, err := findTarget(r)
	if err != nil || t.history == nil {
		return err
	}
	defer t.close()
	// A review must show all that the session did, even to a file that someone else has also edited.
	if err := t.read(history.View{OverrideOthers: true}); err != nil {
		return err
	}
	changes := Changes{Root: string(t.session.Root), Paths: t.paths, IsIncomplete: t.isIncomplete}
	for _, p := range t.parts {
		for _, d := range p.Differences(p.paths) {
			d.Path = quote.Text(p.fromRoot(string(d.Path)))
			if d.From != "" {
				d.From = quote.Text(p.fromRoot(string(d.From)))
			}
			changes.Differences = append(changes.Differences, d)
		}
	}
	for _, loss := range t.changesOnlyInLog() {
		d := history.Difference{Path: loss.Path, Status: history.Modified, NotKept: loss.Reason}
		if loss.IsRemoval() {
			d.Status = history.Deleted
		}
		changes.Differences = append(changes.Differences, d)
	}
	changes.Commits = slices.DeleteFunc(t.timeline.Commits, func(c timeline.Commit) bool { return c.After < t.since.Number })
	if t.hasBeenUndone() {
		changes.dropCommitsOutsideReflogs()
	}
	return show(changes)
}

// hasBeenUndone reports whether an undo has taken back some of the session.
func (t *target) hasBeenUndone() bool {
	all, _ := sessionstore.List(t.stateDir) // without the list, every commit is named
	return slices.ContainsFunc(all, func(s sessionstore.Session) bool { return s.Undoes == t.session.ID })
}

// dropCommitsOutsideReflogs keeps the commits that are still among the changes. An undo keeps a commit's object, but restores the reflog.
func (c *Changes) dropCommitsOutsideReflogs() {
	var reflogs []byte
	for _, d := range c.Differences {
		if strings.HasSuffix(string(d.Path), "/logs/HEAD") && d.New != nil && d.New.Type == history.TypeFile {
			reflogs = append(reflogs, readVersion(d.New, maxReflog)...)
		}
	}
	c.Commits = slices.DeleteFunc(c.Commits, func(commit timeline.Commit) bool { return !bytes.Contains(reflogs, []byte(" "+commit.ID)) })
}
