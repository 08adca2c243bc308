package wasm

import "encoding/binary"

// reader parses a module's bytes. After a failure, its methods return zero values.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) more() bool { return len(r.rest) > 0 && !r.failed }

// require marks the reader as failed unless ok is true.
func (r *reader) require(ok bool) {
	if !ok {
		r.failed = true
	}
}

func (r *reader) take(n uint64) []byte {
	r.require(n <= uint64(len(r.rest)))
	if r.failed {
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *reader) byte() byte {
	if taken := r.take(1); taken != nil {
		return taken[0]
	}
	return 0
}

func (r *reader) number() uint64 {
	n, size := binary.Uvarint(r.rest)
	r.require(size > 0 && n < 1<<32)
	if r.failed {
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// skip skips LEB128 numbers of any width and sign.
func (r *reader) skip(numbers uint64) {
	for numbers > 0 && !r.failed {
		if r.byte() < 0x80 {
			numbers--
		}
	}
}

// valueType skips a value type. Types of several bytes belong to later versions of WebAssembly.
func (r *reader) valueType() { r.require(r.byte() >= lowestValueType) }

func appendSized(out, body []byte) []byte {
	return append(binary.AppendUvarint(out, uint64(len(body))), body...)
}

func appendSigned(out []byte, n int64) []byte {
	for ; n < -64 || n > 63; n >>= 7 {
		out = append(out, byte(n)|0x80)
	}
	return append(out, byte(n)&0x7f)
}
