package wasm

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	wasi "github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

const (
	magic                    = "\x00asm\x01\x00\x00\x00"
	mostTables, longestTable = 4, 1 << 18
)

// The sections of a module, by their ids.
const (
	customSection = iota
	typeSection
	importSection
	functionSection
	tableSection
	memorySection
	globalSection
	exportSection
	startSection
	elementSection
	codeSection
	dataSection
	dataCountSection
)

var errNotModule = errors.New("not a valid WebAssembly 2.0 module without SIMD")

// section is a count, and so many items.
type section struct {
	count uint64
	reader
}

func (s *section) add(item ...byte) {
	s.count, s.rest = s.count+1, append(s.rest[:len(s.rest):len(s.rest)], item...)
}

// bound rewrites a module so that it meters its own work, and its tables, which lie outside its
// memory, have a maximum. It also gives the index of the meter's function. What it adds goes
// at the end of each section, so the module's own indices stand.
func bound(module []byte) (bounded []byte, checkpoint uint32, err error) {
	s, err := split(module)
	if err != nil {
		return nil, 0, err
	}
	if err := vetImports(s[importSection]); err != nil {
		return nil, 0, err
	}
	if err := boundTables(&s[tableSection]); err != nil {
		return nil, 0, err
	}
	m := meter{fuel: s[globalSection].count, checkpoint: s[importSection].count + s[functionSection].count}
	if !lengthsHold(s) || !m.install(s) {
		return nil, 0, errNotModule
	}
	bounded = []byte(magic)
	for _, id := range []byte{
		typeSection, importSection, functionSection, tableSection, memorySection, globalSection,
		exportSection, startSection, elementSection, dataCountSection, codeSection, dataSection,
	} {
		if s[id].rest != nil {
			bounded = appendSized(append(bounded, id), append(binary.AppendUvarint(nil, s[id].count), s[id].rest...))
		}
	}
	return bounded, uint32(m.checkpoint), nil
}

// split leaves out custom sections, which hold only names and debugging data.
func split(module []byte) ([]section, error) {
	rest, ok := bytes.CutPrefix(module, []byte(magic))
	r, sections := reader{rest, !ok}, make([]section, dataCountSection+1)
	for r.more() {
		id := r.byte()
		body := reader{rest: r.take(r.number())}
		if r.require(id <= dataCountSection && sections[id].rest == nil); id != customSection && !r.failed {
			count := body.number()
			sections[id] = section{count, body}
			// wazero allocates for the count before it reads the items.
			r.require(!body.failed && count <= uint64(len(module)))
		}
	}
	if r.failed {
		return nil, errNotModule
	}
	return sections, nil
}

func vetImports(s section) error {
	for range s.count {
		from, name, isFunction := string(s.take(s.number())), string(s.take(s.number())), s.byte() == 0
		if s.failed {
			return errNotModule
		} else if from != wasi.ModuleName || !isFunction {
			return fmt.Errorf("the module imports %s, and may import only functions of %s", quote.Single(from+"."+name), wasi.ModuleName)
		}
		s.skip(1)
	}
	return nil
}

func boundTables(s *section) error {
	if s.count > mostTables {
		return fmt.Errorf("the module has more than %d tables", mostTables)
	}
	var out []byte
	for range s.count {
		kind, hasMost, least, most := s.byte(), s.byte(), s.number(), uint64(longestTable)
		if hasMost == 1 {
			most = min(most, s.number())
		}
		if s.failed || kind < 0x6f || hasMost > 1 {
			return errNotModule
		} else if least > longestTable {
			return fmt.Errorf("the module has a table of more than %d entries", longestTable)
		}
		out = binary.AppendUvarint(binary.AppendUvarint(append(out, kind, 1), least), most)
	}
	s.rest = out
	return nil
}
