package wasm

import "github.com/tetratelabs/wazero/experimental"

// memory backs one instance. It enforces the limit itself, because wazero does not report that a module has reached its limit.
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

// Free leaves the bytes to the garbage collector, so that a reader that still holds them cannot fault.
func (m *memory) Free() {}
