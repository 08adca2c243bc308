package wasm

// lengthsHold reports whether every length in these sections is backed by bytes. wazero allocates
// for a length before it reads what follows, so one damaged byte could cost gigabytes.
func lengthsHold(sections []section) bool {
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
		r.require(kind == 0 || kind >= 0x6f)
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

// constant passes an expression. It could read only an imported global, and there are none.
func (r *reader) constant() {
	r.instruction(0)
	r.require(r.byte() == opEnd)
}
