package wasm

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
)

const (
	magic = "\x00asm\x01\x00\x00\x00"

	tableSection, codeSection = 4, 10
	mostTables, longestTable  = 4, 1 << 18
	mostLocals                = 50_000

	emptyLoop          = "\x03\x40\x0b"
	call, callIndirect = 0x10, 0x11
)

var errNotModule = errors.New("not a valid WebAssembly module")

// bound rewrites a module to close two gaps in wazero's limits. Tables grow outside the module's
// memory, so each gets a maximum. And the deadline is checked only in loops, so a function that
// may call gets an empty one: without it, a recursion could run for ever and stall the collector.
func bound(module []byte) ([]byte, error) {
	rest, ok := bytes.CutPrefix(module, []byte(magic))
	r, out := &reader{rest: rest, failed: !ok}, append(make([]byte, 0, len(module)+len(module)/64), magic...)
	for len(r.rest) > 0 && !r.failed {
		id := r.number()
		section := &reader{rest: r.take(r.number())}
		var body []byte
		var err error
		switch id {
		case tableSection:
			body, err = boundTables(section)
		case codeSection:
			body, err = boundFunctions(section)
		default:
			body = section.take(uint64(len(section.rest)))
		}
		if err != nil {
			return nil, err
		}
		r.failed = r.failed || section.failed || len(section.rest) > 0
		out = appendSized(binary.AppendUvarint(out, id), body)
	}
	if r.failed {
		return nil, errNotModule
	}
	return out, nil
}

func boundTables(r *reader) ([]byte, error) {
	count := r.number()
	if count > mostTables {
		return nil, fmt.Errorf("the module has more than %d tables", mostTables)
	}
	out := binary.AppendUvarint(nil, count)
	for range count {
		kind, hasMost, least, most := r.number(), r.number(), r.number(), uint64(longestTable)
		if hasMost == 1 {
			most = min(most, r.number())
		}
		if kind != 0x70 && kind != 0x6f || hasMost > 1 {
			return nil, errNotModule
		} else if least > longestTable {
			return nil, fmt.Errorf("the module has a table of more than %d entries", longestTable)
		}
		out = binary.AppendUvarint(binary.AppendUvarint(append(out, byte(kind), 1), least), most)
	}
	return out, nil
}

func boundFunctions(r *reader) ([]byte, error) {
	count := r.number()
	out := binary.AppendUvarint(make([]byte, 0, len(r.rest)+len(r.rest)/64), count)
	for ; count > 0 && !r.failed; count-- {
		whole := r.take(r.number())
		f, locals := &reader{rest: whole}, uint64(0)
		for groups := f.number(); groups > 0 && !f.failed; groups-- {
			locals += min(f.number(), mostLocals+1)
			// Only a type of one byte is sure to end where wazero thinks it does.
			if kind := f.number(); kind < 0x6f || kind > 0x7f {
				f.failed = true
			}
		}
		if f.failed || locals > mostLocals {
			return nil, errNotModule
		}
		var check []byte
		if bytes.IndexByte(f.rest, call) >= 0 || bytes.IndexByte(f.rest, callIndirect) >= 0 {
			check = []byte(emptyLoop)
		}
		out = binary.AppendUvarint(out, uint64(len(whole)+len(check)))
		out = append(append(append(out, whole[:len(whole)-len(f.rest)]...), check...), f.rest...)
	}
	return out, nil
}

func appendSized(out, body []byte) []byte {
	return append(binary.AppendUvarint(out, uint64(len(body))), body...)
}

// reader gives zeros once it has failed.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) number() uint64 {
	n, size := binary.Uvarint(r.rest)
	if r.failed = r.failed || size <= 0; r.failed {
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *reader) take(n uint64) (taken []byte) {
	if r.failed = r.failed || n > uint64(len(r.rest)); !r.failed {
		taken, r.rest = r.rest[:n], r.rest[n:]
	}
	return taken
}
