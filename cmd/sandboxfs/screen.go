package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/enforce/approval"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/sessions"
)

const (
	keptLines   = 200
	othersShown = 3
	// swapPause is how long answer keys are ignored after the request in view changes without a key press.
	// Otherwise an agent could replace a harmless request with a harmful one just before the user presses y.
	swapPause = time.Second
)

// screen is watch's view: the latest records, and under them the request that a key answers.
type screen struct {
	*output
	root quote.Text
	// watched are the live sessions, oldest first.
	watched []*watchedSession
	lines   []string
	// open are the requests of all the sessions.
	open []approval.Request
	// shown is the id of the request in view, or "".
	shown string
	// ignoreKeysUntil is the end of the current swapPause.
	ignoreKeysUntil time.Time
	message         string
}

type watchedSession struct {
	sessionstore.Session
	filter *recordFilter
	// folded has a line for each folder with folded records, which stays under the others.
	folded []string
}

// enterFullScreen puts the terminal in raw mode and switches to the alternate screen. restore undoes both.
func (s *screen) enterFullScreen() (restore func(), err error) {
	before, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return nil, err
	}
	// Switch to the alternate screen, hide the cursor, and turn off line wrapping.
	_, _ = s.w.WriteString("\x1b[?1049h\x1b[?25l\x1b[?7l")
	return func() {
		_, _ = s.w.WriteString("\x1b[?7h\x1b[?25h\x1b[?1049l")
		_ = s.flush()
		_ = term.Restore(int(os.Stdin.Fd()), before)
	}, nil
}

// add starts to show a further session.
func (s *screen) add(session sessionstore.Session, filter *recordFilter) {
	s.watched = append(s.watched, &watchedSession{Session: session, filter: filter})
}

func (s *screen) sessionWith(id string) *watchedSession {
	i := slices.IndexFunc(s.watched, func(w *watchedSession) bool { return w.ID == id })
	return s.watched[i]
}

func (s *screen) update(update *sessions.Update) {
	s.root = update.Session.Root
	id := update.Session.ID
	if id == "" {
		return
	}
	if update.HasEnded {
		s.lines = append(s.lines, s.paint(faint, endedText(id)))
		s.watched = slices.DeleteFunc(s.watched, func(w *watchedSession) bool { return w.ID == id })
	} else {
		s.addRecords(s.sessionWith(id), update)
	}
	s.setRequests(id, update.Open)
}

func (s *screen) addRecords(session *watchedSession, update *sessions.Update) {
	if update.Missed > 0 {
		s.lines = append(s.lines, s.paint(faint, missedText(update.Missed)))
	}
	session.filter.refresh()
	records := slices.DeleteFunc(update.Records, func(r audit.Record) bool { return !session.filter.shows(&r) })
	for _, r := range records[max(len(records)-keptLines, 0):] {
		s.lines = append(s.lines, s.recordText(&r))
	}
	session.folded = session.filter.foldLines()
	s.lines = s.lines[max(len(s.lines)-keptLines, 0):]
}

// setRequests replaces one session's open requests.
func (s *screen) setRequests(id string, open []approval.Request) {
	s.open = slices.DeleteFunc(s.open, func(r approval.Request) bool { return r.Record.Session == id })
	for _, r := range open {
		r.Record.Session = id
		s.open = append(s.open, r)
	}
	slices.SortStableFunc(s.open, func(a, b approval.Request) int { return a.Record.Time.Compare(b.Record.Time) })
	before := s.shown
	s.choose()
	if before != "" && s.shown != before {
		s.ignoreKeysUntil = time.Now().Add(swapPause)
	}
}

func (s *screen) title() string {
	var ids []string
	for _, session := range s.watched {
		ids = append(ids, session.ID)
	}
	root := quote.Name(string(s.root))
	switch len(ids) {
	case 0:
		return "waiting for a session in " + root
	case 1:
		return "watching " + root + ", session " + ids[0]
	}
	return "watching " + root + ", sessions " + strings.Join(ids, ", ")
}

// isWaiting reports whether an operation is blocked until the request is answered.
func isWaiting(r approval.Request) bool { return !r.Until.IsZero() }

// current returns the index in s.open of the request in view, or -1.
func (s *screen) current() int {
	return slices.IndexFunc(s.open, func(r approval.Request) bool { return r.Record.Request == s.shown })
}

// choose selects the request to show. It keeps the current one, unless that has closed,
// or no operation is waiting for it while one is waiting for another request.
func (s *screen) choose() {
	index := s.current()
	waiting := slices.IndexFunc(s.open, isWaiting)
	switch {
	case len(s.open) == 0:
		s.shown = ""
	case index < 0 || waiting >= 0 && !isWaiting(s.open[index]):
		s.shown = s.open[max(waiting, 0)].Record.Request
	}
}

func (s *screen) press(key byte) {
	a, isAnswer := answers[byte(unicode.ToLower(rune(key)))]
	index := s.current()
	if index < 0 {
		return
	}
	switch {
	case key == '\t':
		s.shown = s.open[(index+1)%len(s.open)].Record.Request
		s.message = ""
	case isAnswer && time.Now().Before(s.ignoreKeysUntil):
		s.message = "the request has just changed; read it, then answer again"
	case isAnswer:
		s.message = ""
		session := s.sessionWith(s.open[index].Record.Session)
		if _, err := sessions.Answer(session.Session, s.shown, a.Yes, a.Always); err != nil {
			s.message = quote.Line(err.Error())
		}
		s.open = slices.Delete(s.open, index, index+1)
		s.choose()
	}
}

func (s *screen) draw() error {
	width, height, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil || width == 0 || height == 0 {
		width = 80
		height = 24
	}
	footer := s.footer(width, height)
	footer = footer[max(len(footer)-height, 0):]
	room := max(height-len(footer)-1, 0)
	var folded, body []string
	for _, session := range s.watched {
		folded = append(folded, session.folded...)
	}
	for _, line := range folded[:min(len(folded), room/3)] {
		body = append(body, wrap(s.foldText(line), width, 1)...)
	}
	for i := len(s.lines) - 1; i >= 0 && len(body) < room; i-- {
		body = append(wrap(s.lines[i], width, 3), body...)
	}
	body = body[max(len(body)-room, 0):]
	rows := slices.Concat(wrap(s.paint(bold, s.title()), width, 1), body, make([]string, room-len(body)), footer)
	for i, row := range rows[len(rows)-height:] {
		_, _ = fmt.Fprintf(s.w, "\x1b[%d;1H\x1b[2K%s", i+1, row)
	}
	return s.flush()
}

func (s *screen) footer(width, height int) []string {
	rows := []string{s.paint(faint, strings.Repeat("─", width))}
	add := func(text string, maxRows int) { rows = append(rows, wrap(text, width, maxRows)...) }
	index := s.current()
	keys := "nothing is being asked; q leaves"
	for i := 1; index >= 0 && i < len(s.open) && i <= othersShown; i++ {
		r := &s.open[(index+i)%len(s.open)].Record
		add(s.paint(faint, fmt.Sprintf("next  %s  (%s)", subjectOf(r), quote.Name(string(r.Command)))), 1)
	}
	if index >= 0 {
		r := &s.open[index]
		state := "refused for now; a yes lets its next attempt through"
		if isWaiting(*r) {
			state = fmt.Sprintf("waiting, %.0f s left", max(time.Until(r.Until).Seconds(), 0))
		}
		if len(s.watched) > 1 {
			state += "; session " + r.Record.Session
		}
		add(s.paint(yellow, fmt.Sprintf("request %s, %d of %d: %s", quote.Name(r.Record.Request), index+1, len(s.open), state)), 1)
		add(s.paint(bold, subjectOf(&r.Record)), 4)
		for _, line := range requestDetails(&r.Record) {
			add(line, 3)
		}
		const keyRows = 4 // for the title, a message and the keys
		rows = append(rows, s.diffRows(string(r.Diff), width, height-len(rows)-keyRows)...)
		keys = "y yes  n no  a always for this rule  d never  Tab next  q leave"
	}
	if s.message != "" {
		add(s.paint(red, s.message), 2)
	}
	add(keys, 2)
	return rows
}

// diffRows gives as much of a request's diff as there is room for, and says so if that is not all.
func (s *screen) diffRows(hunks string, width, room int) (rows []string) {
	for _, line := range s.hunkLines(strings.ReplaceAll(hunks, "\t", "    ")) {
		rows = append(rows, wrap(line, width, len(line))...)
	}
	if len(rows) <= room {
		return rows
	}
	shown := max(room-1, 0)
	return append(rows[:shown:shown], s.paint(yellow, fmt.Sprintf("%d more rows; 'sandboxfs approve' shows them", len(rows)-shown)))
}

// wrap breaks a line, which may contain colour sequences, into at most maxRows rows. If the line needs more and maxRows
// is over 2, wrap keeps the last row and marks the gap, since the end of a path matters most. Otherwise it drops the end.
func wrap(line string, width, maxRows int) (rows []string) {
	var row strings.Builder
	used := 0
	paint := ""
	for i := 0; i < len(line); {
		if line[i] == '\x1b' {
			paint = line[i : i+strings.IndexByte(line[i:], 'm')+1]
			row.WriteString(paint)
			i += len(paint)
			continue
		}
		_, size := utf8.DecodeRuneInString(line[i:])
		n := columns(line[i : i+size])
		used += n
		if used > width {
			rows = append(rows, row.String()+reset(paint))
			used = n
			row.Reset()
			row.WriteString(paint)
		}
		row.WriteString(line[i : i+size])
		i += size
	}
	rows = append(rows, row.String())
	if len(rows) > maxRows && maxRows > 2 {
		return append(rows[:maxRows-2:maxRows-2], "[…]", rows[len(rows)-1])
	}
	return rows[:min(len(rows), maxRows)]
}

// reset returns the sequence that ends the colour sequence paint, or "" if there is none.
func reset(paint string) string {
	if paint == "" {
		return ""
	}
	return "\x1b[0m"
}
