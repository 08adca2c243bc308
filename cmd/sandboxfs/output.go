package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"unicode"

	"golang.org/x/term"
	"golang.org/x/text/width"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// style is the parameter of a terminal's SGR sequence.
type style string

const (
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// output is standard output. It keeps the first error for flush to report.
type output struct {
	w *bufio.Writer
	// terminal means that standard output is a terminal.
	terminal bool
	// colour means that it is one, and that neither NO_COLOR nor TERM turns colour off.
	colour bool
	// indent starts each line.
	indent string
	err    error
}

func newOutput() *output {
	terminal := term.IsTerminal(int(os.Stdout.Fd()))
	colour := terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return &output{w: bufio.NewWriter(os.Stdout), terminal: terminal, colour: colour}
}

func (o *output) flush() error { return cmp.Or(o.err, o.w.Flush()) }

func (o *output) line(format string, args ...any) {
	_, _ = fmt.Fprintf(o.w, o.indent+format+"\n", args...)
}

// separate puts a blank line before each block but the first.
func (o *output) separate(block int) {
	if block > 0 {
		o.line("")
	}
}

func (o *output) json(value any) {
	encoder := json.NewEncoder(o.w)
	encoder.SetEscapeHTML(false)
	o.err = cmp.Or(o.err, encoder.Encode(value))
}

func (o *output) paint(s style, text string) string {
	if !o.colour || s == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

type cell struct {
	text  string
	style style
}

func verdictCell(verdict string) cell {
	return cell{quote.Name(verdict), cmp.Or(map[string]style{audit.Allow: green, audit.Deny: red}[verdict], yellow)}
}

// table aligns columns, which text/tabwriter cannot do around colours.
func (o *output) table(rows [][]cell) {
	widths := map[int]int{}
	for _, row := range rows {
		for i, c := range row {
			widths[i] = max(widths[i], columns(c.text))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, c := range row {
			if c.text != "" {
				line.WriteString(o.paint(c.style, c.text))
			}
			line.WriteString(strings.Repeat(" ", widths[i]-columns(c.text)+2))
		}
		o.line("%s", strings.TrimRight(line.String(), " "))
	}
}

// columns returns the number of terminal columns that text occupies.
func columns(text string) (n int) {
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Me): // a combining mark has no width
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			n += 2
		default:
			n++
		}
	}
	return n
}
