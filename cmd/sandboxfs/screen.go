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
	"github.com/sandboxfs/sandboxfs/internal/session/control"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/sessions"
)

const (
	keptLines   = 200
	othersShown = 3
	// swapPause is how long keys do not count after one request has taken another's place by itself.
	// An agent could otherwise withdraw a harmless one just as a finger comes down on y.
	swapPause = time.Second
)

// screen is watch's view: the latest records, and under them the request that a key answers.
type screen struct {
	*output
	session sessionstore.Session
	filter  *recordFilter
	// attached says that the session has answered, and so its asks wait.
	attached bool
	lines    []string
	// folded has a line for each folder with folded records, which stays under the others.
	folded []string
	open   []approval.Request
	// shown is the id of the request in view, or "".
	shown     string
	deafUntil time.Time
	message   string
}

func (s *screen) take() (restore func(), err error) {
	before, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return nil, err
	}
	// The other screen, no cursor, and no wrapping of its own.
	_, _ = s.w.WriteString("\x1b[?1049h\x1b[?25l\x1b[?7l")
	return func() {
		_, _ = s.w.WriteString("\x1b[?7h\x1b[?25h\x1b[?1049l")
		_ = s.flush()
		_ = term.Restore(int(os.Stdin.Fd()), before)
	}, nil
}

func (s *screen) update(news control.Reply) {
	if s.attached = true; news.Missed > 0 {
		s.lines = append(s.lines, s.paint(faint, missedText(news.Missed)))
	}
	s.filter.refresh()
	records := slices.DeleteFunc(news.Records, func(r audit.Record) bool { return !s.filter.shows(&r) })
	for _, r := range records[max(len(records)-keptLines, 0):] {
		s.lines = append(s.lines, s.recordText(&r))
	}
	s.folded = s.filter.foldLines()
	s.lines, s.open = s.lines[max(len(s.lines)-keptLines, 0):], news.Open
	before := s.shown
	if s.choose(); before != "" && s.shown != before {
		s.deafUntil = time.Now().Add(swapPause)
	}
}

func waits(r approval.Request) bool { return !r.Until.IsZero() }

func (s *screen) current() int {
	return slices.IndexFunc(s.open, func(r approval.Request) bool { return r.Record.Request == s.shown })
}

// choose keeps the request in view, unless it has gone, or nothing waits for it and something does for another.
func (s *screen) choose() {
	now, waiting := s.current(), slices.IndexFunc(s.open, waits)
	switch {
	case len(s.open) == 0:
		s.shown = ""
	case now < 0 || waiting >= 0 && !waits(s.open[now]):
		s.shown = s.open[max(waiting, 0)].Record.Request
	}
}

func (s *screen) press(key byte) {
	a, isAnswer := answers[byte(unicode.ToLower(rune(key)))]
	switch now := s.current(); {
	case now < 0:
	case key == '\t':
		s.shown, s.message = s.open[(now+1)%len(s.open)].Record.Request, ""
	case isAnswer && time.Now().Before(s.deafUntil):
		s.message = "the request has just changed; read it, then answer again"
	case isAnswer:
		s.message = ""
		if _, err := sessions.Answer(s.session, s.shown, a.Yes, a.Always); err != nil {
			s.message = quote.Line(err.Error())
		}
		s.open = slices.Delete(s.open, now, now+1)
		s.choose()
	}
}

func (s *screen) draw() error {
	width, height, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil || width == 0 || height == 0 {
		width, height = 80, 24
	}
	title := map[bool]string{false: "reaching", true: "watching"}[s.attached] + " " + quote.Name(string(s.session.Root)) + ", session " + s.session.ID
	foot := s.foot(width)
	foot = foot[max(len(foot)-height, 0):]
	room := max(height-len(foot)-1, 0)
	var body []string
	for _, line := range s.folded[:min(len(s.folded), room/3)] {
		body = append(body, wrap(s.foldText(line), width, 1)...)
	}
	for i := len(s.lines) - 1; i >= 0 && len(body) < room; i-- {
		body = append(wrap(s.lines[i], width, 3), body...)
	}
	body = body[max(len(body)-room, 0):]
	rows := slices.Concat(wrap(s.paint(bold, title), width, 1), body, make([]string, room-len(body)), foot)
	for i, row := range rows[len(rows)-height:] {
		_, _ = fmt.Fprintf(s.w, "\x1b[%d;1H\x1b[2K%s", i+1, row)
	}
	return s.flush()
}

func (s *screen) foot(width int) []string {
	rows := []string{s.paint(faint, strings.Repeat("─", width))}
	add := func(text string, most int) { rows = append(rows, wrap(text, width, most)...) }
	now, keys := s.current(), "nothing is being asked; q leaves"
	for i := 1; now >= 0 && i < len(s.open) && i <= othersShown; i++ {
		r := &s.open[(now+i)%len(s.open)].Record
		add(s.paint(faint, fmt.Sprintf("next  %s  (%s)", subjectOf(r), quote.Name(string(r.Command)))), 1)
	}
	if now >= 0 {
		r, state := &s.open[now], "refused for now; a yes lets its next attempt through"
		if waits(*r) {
			state = fmt.Sprintf("waiting, %.0f s left", max(time.Until(r.Until).Seconds(), 0))
		}
		add(s.paint(yellow, fmt.Sprintf("request %s, %d of %d: %s", quote.Name(r.Record.Request), now+1, len(s.open), state)), 1)
		add(s.paint(bold, subjectOf(&r.Record)), 4)
		for _, line := range particulars(&r.Record) {
			add(line, 3)
		}
		keys = "y yes  n no  a always for this rule  d never  Tab next  q leave"
	}
	if s.message != "" {
		add(s.paint(red, s.message), 2)
	}
	add(keys, 2)
	return rows
}

// wrap breaks a line, which may be painted, into rows. Of more than most it keeps the last and marks the gap,
// since the end of a path is what matters.
func wrap(line string, width, most int) (rows []string) {
	var row strings.Builder
	used, paint := 0, ""
	for i := 0; i < len(line); {
		if line[i] == '\x1b' {
			paint = line[i : i+strings.IndexByte(line[i:], 'm')+1]
			row.WriteString(paint)
			i += len(paint)
			continue
		}
		_, size := utf8.DecodeRuneInString(line[i:])
		n := columns(line[i : i+size])
		if used += n; used > width {
			rows, used = append(rows, row.String()+reset(paint)), n
			row.Reset()
			row.WriteString(paint)
		}
		row.WriteString(line[i : i+size])
		i += size
	}
	if rows = append(rows, row.String()); len(rows) > most && most > 2 {
		return append(rows[:most-2:most-2], "[…]", rows[len(rows)-1])
	}
	return rows[:min(len(rows), most)]
}

func reset(paint string) string { return map[bool]string{true: "\x1b[0m"}[paint != ""] }
