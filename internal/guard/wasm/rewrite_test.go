package wasm

import (
	"runtime"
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
		// Whether the stack or the time ends first depends on the machine.
		"deep recursion": {"the module", func(m *tiny) { m.judge, m.third = callThird+m.judge, callThird }},
		"long fills": {"ran out of time", func(m *tiny) {
			m.memory, m.judge = vector("\x00\x80\x04"), "\x03\x40"+strings.Repeat(fill, 4)+"\x0c\x00\x0b"+m.judge
		}},
		"long calls of WASI": {"ran out of time", func(m *tiny) {
			m.importing("wasi_snapshot_preview1", "random_get", 3)
			m.memory, m.judge = vector("\x00\x80\x04"), "\x03\x40\x41\x00\x41\x80\x80\x80\x02\x10\x00\x1a\x0c\x00\x0b"+m.judge
		}},
		"a null buffer":    {"no room", func(m *tiny) { m.buffer = "\x41\x00" }},
		"a buffer beyond":  {"no room", func(m *tiny) { m.buffer = "\x41\x7f" }},
		"an answer beyond": {"outside its memory", func(m *tiny) { m.judge = i64(pageSize<<32 | 1) }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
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

func FuzzAnyBytesLoadOrFail(f *testing.F) {
	f.Add(answering(allow).binary())
	f.Add(changed(func(m *tiny) { m.tables, m.third = vector("\x70\x00\x01"), spin }))
	f.Fuzz(func(t *testing.T, binary []byte) {
		m, err := Load(binary, "")
		if err != nil {
			return
		}
		defer m.Close()
		if answer, err := m.Judge(writing("a")); err != nil && answer != (Answer{}) {
			t.Errorf("got %v with %v", answer, err)
		}
	})
}

func TestADamagedLengthCostsNoMemory(t *testing.T) {
	const huge = "\x80\x80\x80\x10"
	for id, item := range map[rune]string{
		typeSection: "\x60" + huge, exportSection: huge, elementSection: "\x01\x00" + huge, dataSection: "\x01" + huge, codeSection: huge,
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Load([]byte(magic+string(id)+sized(vector(item))), "")
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; err == nil || used > 16<<20 {
			t.Errorf("section %d: got %v after allocating %d bytes", id, err, used)
		}
	}
}
