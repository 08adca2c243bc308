package wasm

import (
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/policy"
)

const (
	spin      = "\x03\x40\x0c\x00\x0b" // loop br 0 end
	callThird = "\x10\x02"
)

func TestNoShapeOfCodeEscapesTheLimits(t *testing.T) {
	t.Parallel()
	// buffer(n) calls buffer(n-1) twice unless n is 0, and has no loop.
	const lesser = "\x20\x00\x41\x01\x6b\x10\x00\x1a"
	// memory.fill(0, 0, 32 MiB)
	const fill = "\x41\x00\x41\x00\x41\x80\x80\x80\x10\xfc\x0b\x00"
	for name, c := range map[string]struct {
		words  string
		change func(*tiny)
	}{
		"wide recursion": {"ran out of time", func(m *tiny) { m.buffer = "\x20\x00\x04\x40" + lesser + lesser + "\x0b" + m.buffer }},
		"deep recursion": {"stack overflow", func(m *tiny) { m.judge, m.third = callThird+m.judge, callThird }},
		"long fills": {"ran out of time", func(m *tiny) {
			m.memory, m.judge = vector("\x00\x80\x04"), "\x03\x40"+strings.Repeat(fill, 4)+"\x0c\x00\x0b"+m.judge
		}},
		"a null buffer":    {"no room", func(m *tiny) { m.buffer = "\x41\x00" }},
		"a buffer beyond":  {"no room", func(m *tiny) { m.buffer = "\x41\x7f" }},
		"an answer beyond": {"outside its memory", func(m *tiny) { m.judge = i64(pageSize<<32 | 1) }},
	} {
		t.Run(name, func(t *testing.T) {
			answer, err := load(t, changed(c.change)).Judge(writing("a"))
			wantFailure(t, name, answer, err, c.words)
		})
	}
}

func TestATableCannotGrowWithoutEnd(t *testing.T) {
	m := load(t, changed(func(m *tiny) {
		m.tables = vector("\x70\x00\x00")
		// Traps unless table.grow(null, 1<<21) gives -1.
		m.judge = "\xd0\x70\x41\x80\x80\x80\x01\xfc\x0f\x00\x41\x7f\x47\x04\x40\x00\x0b" + m.judge
	}))
	wantVerdict(t, m, writing("a"), policy.Allow)
}
