package wasm

// The encodings that the meter reads or writes, from the WebAssembly specification's binary format.
const (
	opBlock, opLoop, opIf, opElse, opEnd = 0x02, 0x03, 0x04, 0x05, 0x0b
	opBr, opBrIf, opBrTable, opReturn    = 0x0c, 0x0d, 0x0e, 0x0f
	opCall, opCallIndirect               = 0x10, 0x11
	opDrop, opSelect, opTypedSelect      = 0x1a, 0x1b, 0x1c
	opLocalGet, opGlobalGet, opGlobalSet = 0x20, 0x23, 0x24
	opTableSet                           = 0x26
	opFirstLoad, opLastStore             = 0x28, 0x3e
	opMemorySize, opI32Const, opI64Const = 0x3f, 0x41, 0x42
	opF32Const, opF64Const               = 0x43, 0x44
	opFirstNumeric, opLastNumeric        = 0x45, 0xc4
	opI32LtS, opI32Sub, opI32ShrU        = 0x48, 0x6b, 0x76
	opRefNull, opRefIsNull, opRefFunc    = 0xd0, 0xd1, 0xd2
	opExtended                           = 0xfc

	typeEmpty, typeFunction, typeI32, mutable = 0x40, 0x60, 0x7f, 1

	// lowestValueType is externref. The one-byte value types run from here to typeI32.
	lowestValueType = 0x6f
)

// instruction skips one instruction. It returns the opcode, and whether the instruction's cost depends on a length operand.
// It fails on an unknown instruction, and on one that uses a global which the module does not have.
func (r *reader) instruction(globals uint64) (op byte, bulk bool) {
	op = r.byte()
	switch {
	case op < opBlock, op == opElse, op == opEnd, op == opReturn, op == opDrop, op == opSelect, op == opRefIsNull,
		opFirstNumeric <= op && op <= opLastNumeric:
		// These have no immediate operands.
	case op == opGlobalGet, op == opGlobalSet:
		r.require(r.number() < globals)
	case op <= opIf:
		kind := r.number()
		r.require(kind <= typeEmpty || kind >= lowestValueType)
	case op == opBr, op == opBrIf, op == opCall, op == opRefNull, op == opRefFunc,
		opLocalGet <= op && op <= opTableSet, opMemorySize <= op && op <= opI64Const:
		r.skip(1)
	case op == opCallIndirect, opFirstLoad <= op && op <= opLastStore:
		r.skip(2)
	case op == opBrTable:
		r.skip(r.number() + 1)
	case op == opTypedSelect:
		r.require(r.byte() == 1)
		r.valueType()
	case op == opF32Const:
		r.take(4)
	case op == opF64Const:
		r.take(8)
	case op == opExtended:
		return op, r.extended()
	default:
		r.failed = true
	}
	return op, false
}

// extended skips the rest of an instruction that starts with opExtended.
func (r *reader) extended() (bulk bool) {
	switch r.number() {
	case 0, 1, 2, 3, 4, 5, 6, 7: // conversions
	case 9, 13, 15, 16: // data.drop, elem.drop, table.grow, table.size
		r.skip(1)
	case 11, 17: // memory.fill, table.fill
		r.skip(1)
		return true
	case 8, 10, 12, 14: // memory.init, memory.copy, table.init, table.copy
		r.skip(2)
		return true
	default:
		r.failed = true
	}
	return false
}
