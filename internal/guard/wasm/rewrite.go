package wasm

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	wasi "github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

const (
	magic        = "\x00asm\x01\x00\x00\x00"
	maxTables    = 4
	maxTableSize = 1 << 18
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

// section is one section of a module: the number of its items, and a reader of their bytes.
type section struct {
	count uint64
	reader
}

// add appends one item. It copies the section, whose bytes may still be part of the caller's module.
func (s *section) add(item ...byte) {
	s.count++
	s.rest = append(slices.Clip(s.rest), item...)
}

// bound rewrites a module so that it meters its own work, and so that its tables have a maximum size, since the
// memory limit does not cover them. It also returns the index of the checkpoint function.
// Everything is added at the end of a section, so the module's own indices stay valid.
func bound(module []byte) (bounded []byte, checkpoint uint32, err error) {
	s, err := split(module)
	if err != nil {
		return nil, 0, err
	}
	if err := checkImports(s[importSection]); err != nil {
		return nil, 0, err
	}
	if err := boundTables(&s[tableSection]); err != nil {
		return nil, 0, err
	}
	m := meter{fuel: s[globalSection].count, checkpoint: s[importSection].count + s[functionSection].count}
	if !lengthsValid(s) || !m.install(s) {
		return nil, 0, errNotModule
	}
	bounded = []byte(magic)
	for _, id := range []byte{
		typeSection, importSection, functionSection, tableSection, memorySection, globalSection,
		exportSection, startSection, elementSection, dataCountSection, codeSection, dataSection,
	} {
		if s[id].rest != nil {
			body := binary.AppendUvarint(nil, s[id].count)
			body = append(body, s[id].rest...)
			bounded = append(bounded, id)
			bounded = appendSized(bounded, body)
		}
	}
	return bounded, uint32(m.checkpoint), nil
}

// split returns a module's sections, indexed by id. It leaves out custom sections, which hold only names and debugging data.
func split(module []byte) ([]section, error) {
	rest, ok := bytes.CutPrefix(module, []byte(magic))
	r := reader{rest: rest, failed: !ok}
	sections := make([]section, dataCountSection+1)
	for r.more() {
		id := r.byte()
		body := reader{rest: r.take(r.number())}
		r.require(id <= dataCountSection && sections[id].rest == nil)
		if id != customSection && !r.failed {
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

func checkImports(s section) error {
	for range s.count {
		from := string(s.take(s.number()))
		name := string(s.take(s.number()))
		isFunction := s.byte() == 0
		if s.failed {
			return errNotModule
		}
		if from != wasi.ModuleName || !isFunction {
			return fmt.Errorf("the module imports %s, and may import only functions of %s", quote.Single(from+"."+name), wasi.ModuleName)
		}
		s.skip(1)
	}
	return nil
}

func boundTables(s *section) error {
	if s.count > maxTables {
		return fmt.Errorf("the module has more than %d tables", maxTables)
	}
	var out []byte
	for range s.count {
		kind := s.byte()
		hasMax := s.byte()
		minSize := s.number()
		maxSize := uint64(maxTableSize)
		if hasMax == 1 {
			maxSize = min(maxSize, s.number())
		}
		if s.failed || kind < lowestValueType || hasMax > 1 {
			return errNotModule
		}
		if minSize > maxTableSize {
			return fmt.Errorf("the module has a table of more than %d entries", maxTableSize)
		}
		out = append(out, kind, 1) // 1 means that a maximum follows the minimum
		out = binary.AppendUvarint(out, minSize)
		out = binary.AppendUvarint(out, maxSize)
	}
	s.rest = out
	return nil
}
