package wasm

import "encoding/binary"

// reader takes a module apart. It gives zeros once it has failed.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) more() bool { return len(r.rest) > 0 && !r.failed }

func (r *reader) require(holds bool) { r.failed = r.failed || !holds }

func (r *reader) take(n uint64) (taken []byte) {
	if r.require(n <= uint64(len(r.rest))); !r.failed {
		taken, r.rest = r.rest[:n], r.rest[n:]
	}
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
	if r.require(size > 0 && n < 1<<32); r.failed {
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// skip passes numbers of any width and sign.
func (r *reader) skip(numbers uint64) {
	for numbers > 0 && !r.failed {
		if r.byte() < 0x80 {
			numbers--
		}
	}
}

// valueType passes a type. Those of several bytes belong to later versions of WebAssembly.
func (r *reader) valueType() { r.require(r.byte() >= 0x6f) }

func appendSized(out, body []byte) []byte {
	return append(binary.AppendUvarint(out, uint64(len(body))), body...)
}

func appendSigned(out []byte, n int64) []byte {
	for ; n < -64 || n > 63; n >>= 7 {
		out = append(out, byte(n)|0x80)
	}
	return append(out, byte(n)&0x7f)
}
