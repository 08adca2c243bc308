package wasm

import "encoding/binary"

const (
	// A unit of fuel stands for 2^fuelShift bytes of code run, or of memory copied.
	fuelShift     = 8
	fuelPerRefill = 100_000
	maxLocals     = 50_000
)

// meter rewrites a module to use up fuel in each call, loop and bulk copy, and to call a checkpoint function
// whenever the fuel runs out. The checkpoint checks the deadline, and lets Go preempt the goroutine.
//
// wazero's own check leaves the machine code on every iteration of a loop, which makes a module written
// in Go seven times slower. It also misses recursion, which would then stall the garbage collector.
type meter struct {
	// fuel is the index of the global that holds the fuel. The global after it is scratch space.
	fuel uint64
	// checkpoint is the index of the checkpoint function.
	checkpoint uint64
}

// install meters every function, and adds the checkpoint function and the two globals. It reports whether the code could be parsed.
func (m meter) install(sections []section) bool {
	code := &sections[codeSection]
	out := make([]byte, 0, len(code.rest)*9/8)
	var metered []byte
	for range code.count {
		function := reader{rest: code.take(code.number())}
		metered = m.function(metered[:0], &function)
		if code.failed || function.failed {
			return false
		}
		out = appendSized(out, metered)
	}
	code.rest = out

	// The checkpoint function has no locals, and only refills the fuel.
	refill := appendSigned([]byte{0, opI32Const}, fuelPerRefill)
	refill = appendIndexed(refill, opGlobalSet, m.fuel)
	code.add(appendSized(nil, append(refill, opEnd))...)
	sections[functionSection].add(binary.AppendUvarint(nil, sections[typeSection].count)...)
	sections[typeSection].add(typeFunction, 0, 0)
	for range 2 {
		sections[globalSection].add(typeI32, mutable, opI32Const, 0, opEnd)
	}
	return true
}

// function appends the metered form of one function's body to out.
func (m meter) function(out []byte, r *reader) []byte {
	whole := r.rest
	var locals uint64
	for groups := r.number(); groups > 0 && !r.failed; groups-- {
		locals += r.number()
		r.valueType()
		r.require(locals <= maxLocals)
	}
	// Each charge is for the whole function, because no more code than that runs between two charges.
	charge := m.burn(appendSigned([]byte{opI32Const}, int64(len(whole)>>fuelShift+1)))
	out = append(out, whole[:len(whole)-len(r.rest)]...)
	out = append(out, charge...)
	for r.more() {
		from := r.rest
		op, bulk := r.instruction(m.fuel)
		if bulk {
			// The length is on top of the stack. Save it in the scratch global, push it back, and charge for it.
			length := appendIndexed(nil, opGlobalGet, m.fuel+1)
			out = appendIndexed(out, opGlobalSet, m.fuel+1)
			out = append(out, length...)
			out = append(out, m.burn(append(length, opI32Const, fuelShift, opI32ShrU))...)
		}
		out = append(out, from[:len(from)-len(r.rest)]...)
		if op == opLoop {
			out = append(out, charge...)
		}
	}
	return out
}

// burn is the code for: fuel -= amount; if fuel < 0 { checkpoint() }.
func (m meter) burn(amount []byte) []byte {
	out := appendIndexed(nil, opGlobalGet, m.fuel)
	out = append(out, amount...)
	out = append(out, opI32Sub)
	out = appendIndexed(out, opGlobalSet, m.fuel)

	out = appendIndexed(out, opGlobalGet, m.fuel)
	out = append(out, opI32Const, 0, opI32LtS, opIf, typeEmpty)
	out = appendIndexed(out, opCall, m.checkpoint)
	return append(out, opEnd)
}

func appendIndexed(out []byte, op byte, index uint64) []byte {
	return binary.AppendUvarint(append(out, op), index)
}
