package wasm

import "github.com/tetratelabs/wazero/experimental"

// memory backs one instance. wazero's own limit would not tell that a module had met it.
type memory struct {
	bytes   []byte
	refused bool
}

func (m *memory) Allocate(_, _ uint64) experimental.LinearMemory { return m }

func (m *memory) Reallocate(size uint64) []byte {
	if size > memoryLimit {
		m.refused = true
		return nil
	}
	if m.bytes == nil || size > uint64(cap(m.bytes)) {
		m.bytes = append(make([]byte, 0, min(2*size, memoryLimit)), m.bytes...)
	}
	m.bytes = m.bytes[:size]
	return m.bytes
}

// Free leaves the bytes to the collector, so that no late reader can fault.
func (m *memory) Free() {}
