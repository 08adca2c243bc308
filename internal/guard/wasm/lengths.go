package wasm

// lengthsValid reports whether every length in these sections is followed by that many bytes or items. wazero allocates
// for a length before it reads what follows, so one damaged byte could cost gigabytes.
func lengthsValid(sections []section) bool {
	for id, item := range map[int]func(*reader){
		typeSection: (*reader).signature, exportSection: (*reader).export, elementSection: (*reader).element, dataSection: (*reader).data,
	} {
		s := sections[id]
		for n := s.count; n > 0 && !s.failed; n-- {
			item(&s.reader)
		}
		if s.failed {
			return false
		}
	}
	return true
}

// each reads a count, and calls item that many times.
func (r *reader) each(item func()) {
	for n := r.number(); n > 0 && !r.failed; n-- {
		item()
	}
}

func (r *reader) signature() {
	r.require(r.byte() == typeFunction)
	r.each(r.valueType)
	r.each(r.valueType)
}

func (r *reader) export() {
	r.take(r.number())
	r.skip(2)
}

func (r *reader) element() {
	const passive, namesTable, ofExpressions = 1, 2, 4
	flags := r.number()
	if flags&(passive|namesTable) == namesTable {
		r.skip(1)
	}
	if flags&passive == 0 {
		r.constant()
	}
	if flags&(passive|namesTable) != 0 {
		kind := r.byte()
		r.require(kind == 0 || kind >= lowestValueType)
	}
	if flags&ofExpressions != 0 {
		r.each(r.constant)
	} else {
		r.skip(r.number())
	}
}

func (r *reader) data() {
	const passive, namesMemory = 1, 2
	flags := r.number()
	if flags == namesMemory {
		r.skip(1)
	}
	if flags != passive {
		r.constant()
	}
	r.take(r.number())
}

// constant skips a constant expression. Such an expression could read only an imported global, and there are none.
func (r *reader) constant() {
	r.instruction(0)
	r.require(r.byte() == opEnd)
}
