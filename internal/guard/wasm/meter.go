package wasm

import "encoding/binary"

const (
	// A unit of fuel stands for 2^fuelShift bytes of code run, or of memory copied.
	fuelShift  = 8
	fullTank   = 100_000
	mostLocals = 50_000
)

// meter makes a module burn fuel in each call, loop and bulk copy, and visit a checkpoint
// whenever it has run out. There the deadline is checked, and Go can preempt the goroutine.
//
// wazero's own check leaves the machine code at every turn of a loop, which makes a module
// in Go seven times slower. It also misses recursion, which would then stall the collector.
type meter struct {
	// fuel is the index of a global, and the next one is scratch. checkpoint is that of a function.
	fuel, checkpoint uint64
}

// install reports whether the code could be read.
func (m meter) install(sections []section) bool {
	code := &sections[codeSection]
	out, metered := make([]byte, 0, len(code.rest)*9/8), []byte(nil)
	for range code.count {
		function := reader{rest: code.take(code.number())}
		if metered = m.function(metered[:0], &function); code.failed || function.failed {
			return false
		}
		out = appendSized(out, metered)
	}
	code.rest = out

	refill := indexed(appendSigned([]byte{0, opI32Const}, fullTank), opGlobalSet, m.fuel)
	code.add(appendSized(nil, append(refill, opEnd))...)
	sections[functionSection].add(binary.AppendUvarint(nil, sections[typeSection].count)...)
	sections[typeSection].add(typeFunction, 0, 0)
	for range 2 {
		sections[globalSection].add(typeI32, mutable, opI32Const, 0, opEnd)
	}
	return true
}

func (m meter) function(out []byte, r *reader) []byte {
	whole, locals := r.rest, uint64(0)
	for groups := r.number(); groups > 0 && !r.failed; groups-- {
		locals += r.number()
		r.valueType()
		r.require(locals <= mostLocals)
	}
	// No stretch between two charges is longer than the function.
	charge := m.burn(appendSigned([]byte{opI32Const}, int64(len(whole)>>fuelShift+1)))
	out = append(append(out, whole[:len(whole)-len(r.rest)]...), charge...)
	for r.more() {
		from := r.rest
		op, bulk := r.instruction(m.fuel)
		if bulk {
			// The length is on top of the stack.
			length := indexed(nil, opGlobalGet, m.fuel+1)
			out = append(indexed(out, opGlobalSet, m.fuel+1), length...)
			out = append(out, m.burn(append(length, opI32Const, fuelShift, opI32ShrU))...)
		}
		if out = append(out, from[:len(from)-len(r.rest)]...); op == opLoop {
			out = append(out, charge...)
		}
	}
	return out
}

// burn is the code for: fuel -= amount; if fuel < 0 { checkpoint() }.
func (m meter) burn(amount []byte) []byte {
	out := append(append(indexed(nil, opGlobalGet, m.fuel), amount...), opI32Sub)
	out = indexed(indexed(out, opGlobalSet, m.fuel), opGlobalGet, m.fuel)
	out = append(out, opI32Const, 0, opI32LtS, opIf, typeEmpty)
	return append(indexed(out, opCall, m.checkpoint), opEnd)
}

func indexed(out []byte, op byte, index uint64) []byte {
	return binary.AppendUvarint(append(out, op), index)
}
