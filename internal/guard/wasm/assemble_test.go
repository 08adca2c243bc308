package wasm

import (
	"encoding/binary"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

const allow = `{"verdict":"allow"}`

// tiny is a module written out in bytes, which needs no toolchain and loads at once.
// Its functions are buffer, judge and a third of no arguments, and its data lies at address 0.
type tiny struct {
	imports, tables, memory, start string
	exports                        []string
	buffer, judge, third, data     string
}

func sized(text string) string { return string(appendSized(nil, []byte(text))) }

func vector(items ...string) string {
	text := string(binary.AppendUvarint(nil, uint64(len(items))))
	for _, item := range items {
		text += item
	}
	return text
}

func i64(n int64) string { return string(appendSigned([]byte{opI64Const}, n)) }

func answering(text string) tiny {
	return tiny{
		memory:  vector("\x00\x01"),
		exports: []string{sized("memory") + "\x02\x00", sized("buffer") + "\x00\x00", sized("judge") + "\x00\x01"},
		buffer:  "\x41\x80\x80\x01", // i32.const 16384
		judge:   i64(int64(len(text))),
		data:    text,
	}
}

func (m *tiny) importing(from, name string, typeIndex byte) {
	m.imports = vector(sized(from) + sized(name) + string([]byte{0, typeIndex}))
	m.exports = []string{m.exports[0], sized("buffer") + "\x00\x01", sized("judge") + "\x00\x02"}
}

func (m tiny) binary() []byte {
	function := func(body string) string { return sized("\x00" + body + "\x0b") }
	text := magic
	for id, section := range []string{
		1: vector("\x60\x01\x7f\x01\x7f", "\x60\x01\x7f\x01\x7e", "\x60\x00\x00", "\x60\x02\x7f\x7f\x01\x7f"),
		2: m.imports, 3: vector("\x00", "\x01", "\x02"), 4: m.tables, 5: m.memory, 7: vector(m.exports...), 8: m.start,
		10: vector(function(m.buffer), function(m.judge), function(m.third)),
		11: vector("\x00\x41\x00\x0b" + sized(m.data)),
	} {
		if section != "" {
			text += string(rune(id)) + sized(section)
		}
	}
	return []byte(text)
}

func changed(change func(*tiny)) []byte {
	m := answering(allow)
	change(&m)
	return m.binary()
}

func load(t testing.TB, binary []byte) *Module {
	t.Helper()
	m, err := Load(binary, "")
	testbed.Must(t, err)
	t.Cleanup(m.Close)
	return m
}

func writing(path string) Request {
	return Request{V: 1, Op: "create", Group: "mutate-content", Tool: "write", Path: quote.Text(path)}
}
